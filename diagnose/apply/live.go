package apply

import (
	"context"
	"encoding/json"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
)

// The methods of live are documented on the interface fixes.Live.

// live implements [fixes.Live], through which a fix reads from the server and makes dry runs. It holds a context, and
// so serves for one call only.
type live struct {
	ctx     context.Context
	api     api
	planner *planner
}

func (p *planner) live(ctx context.Context) live { return live{ctx: ctx, api: p.api, planner: p} }

func (l live) Get(ref watch.Ref) (*unstructured.Unstructured, error) { return l.api.find(l.ctx, ref) }

func (l live) List(
	resource schema.GroupVersionResource, namespace string, options metav1.ListOptions,
) ([]unstructured.Unstructured, error) {
	list, err := l.api.dynamic.Resource(resource).Namespace(namespace).List(l.ctx, options)
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

func (l live) DryRunPod(namespace string, pod *corev1.Pod) error {
	if !hasDryRun(l.planner.server) {
		return errors.New("this server cannot try one")
	}
	_, err := l.api.typed.CoreV1().Pods(namespace).
		Create(l.ctx, pod, metav1.CreateOptions{DryRun: dryRunAll})
	return err
}

func (l live) DryRunTemplate(daemonSet watch.Ref, template map[string]any) any {
	if !hasDryRun(l.planner.server) {
		return template
	}
	body, _ := json.Marshal([]operation{{"replace", templatePointer, template}}) // It came from JSON.
	tried, err := l.api.client(daemonSet).Patch(l.ctx, daemonSet.Name, types.JSONPatchType, body,
		metav1.PatchOptions{DryRun: dryRunAll, FieldManager: fieldManager})
	if err != nil {
		return template // The preflight reports a refusal.
	}
	return fixes.Field(tried.Object, fixes.TemplatePath)
}

func (l live) Predecessor(uid string) *unstructured.Unstructured {
	for _, r := range l.planner.replacements(l.planner.d) {
		if r.newNode.UID == uid {
			return &unstructured.Unstructured{Object: r.Saved}
		}
	}
	return nil
}

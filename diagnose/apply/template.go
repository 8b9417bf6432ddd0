package apply

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/workload"
	"kubevitals/watch/manifest"
	"kubevitals/watch/words"
)

// A DaemonSet's template is changed as a whole in a rollback.
var templatePath = []string{"spec", "template"}

const templatePointer = "/spec/template"

func isTemplate(path []string) bool { return slices.Equal(path, templatePath) }

// A revision is a ControllerRevision as stored, so that no field is lost which is newer than our Go types.
type revision struct {
	number   int64
	template map[string]any
}

func (a api) revisions(
	ctx context.Context, ds *unstructured.Unstructured, options metav1.ListOptions,
) (all []revision, err error) {
	list, err := a.dynamic.Resource(appsv1.SchemeGroupVersion.WithResource("controllerrevisions")).
		Namespace(ds.GetNamespace()).List(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("cannot read the revisions of %s: %w", refOf(ds), err)
	}
	for _, item := range list.Items {
		number, _, _ := unstructured.NestedInt64(item.Object, "revision")
		template, _, _ := unstructured.NestedMap(item.Object, "data", "spec", "template")
		delete(template, "$patch")
		if metav1.IsControlledBy(&item, ds) && len(template) > 0 {
			all = append(all, revision{number, template})
		}
	}
	return all, nil
}

// restoreTemplate makes one write of the rollback and of any patch that the offer has, such as the end of a pause.
func (p *planner) restoreTemplate(ctx context.Context, ds *unstructured.Unstructured, to workload.Revision) error {
	stored, err := p.revisions(ctx, ds,
		metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", to.Name).String()})
	if err != nil {
		return err
	}
	if len(stored) != 1 || stored[0].number != to.Number {
		return fmt.Errorf("%s no longer has a revision %d; ask for the fix again", refOf(ds), to.Number)
	}
	changes := []change{{templatePath, get(ds.Object, templatePath), p.asStored(ctx, ds, stored[0].template)}}
	if manifest.Equal(changes[0].Before, changes[0].After) {
		return fmt.Errorf("%s already has the template of revision %d", refOf(ds), to.Number)
	}
	if i := slices.IndexFunc(p.steps, func(s *step) bool { return s.Object == refOf(ds) }); i >= 0 {
		p.steps[i].Changes = append(changes, p.steps[i].Changes...)
		p.steps[i].edited = withChanges(ds.Object, p.steps[i].Changes)
	} else {
		p.patch(ds, changes)
	}
	p.warnOfOwner(ds, nil)
	return nil
}

// asStored is the template with the defaults that the server has gained since it was written.
func (p *planner) asStored(ctx context.Context, ds *unstructured.Unstructured, template map[string]any) any {
	if !p.dryRuns() {
		return template
	}
	body, _ := json.Marshal([]operation{{"replace", templatePointer, template}}) // it came from JSON
	tried, err := p.client(refOf(ds)).Patch(ctx, ds.GetName(), types.JSONPatchType, body,
		metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: fieldManager})
	if err != nil {
		return template // the preflight reports a refusal
	}
	return get(tried.Object, templatePath)
}

// byRevision words a change of the whole template as kubectl's rollback, if a revision still holds that template.
// It also returns that revision's number, or 0.
func (p *planner) byRevision(ctx context.Context, ds *unstructured.Unstructured, s *step) ([]string, int64) {
	at := slices.IndexFunc(s.Changes, func(c change) bool { return isTemplate(c.Path) })
	if at < 0 {
		return s.commands(p.server), 0
	}
	selected, _, _ := unstructured.NestedStringMap(ds.Object, "spec", "selector", "matchLabels")
	stored, _ := p.revisions(ctx, ds, metav1.ListOptions{LabelSelector: words.Labels(selected)}) // or else a patch
	for _, r := range stored {
		if manifest.Equal(r.template, s.Changes[at].After) {
			// The rest may be a pause, which must be in place first.
			rest := &step{Object: s.Object, Changes: slices.Delete(slices.Clone(s.Changes), at, at+1)}
			return append(rest.commands(p.server), p.server.Command("rollout", "undo", "daemonset/"+ds.GetName(), "-n",
				ds.GetNamespace(), fmt.Sprint("--to-revision=", r.number))), r.number
		}
	}
	return s.commands(p.server), 0
}

// tryPriority asks admission whether it would take a pod of the class. A quota can forbid it, as on GKE,
// and the rollout would then replace each pod with none.
func (p *planner) tryPriority(ctx context.Context, ds *unstructured.Unstructured) error {
	trial := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "priority-trial-"},
		Spec: corev1.PodSpec{
			PriorityClassName: fixes.CriticalClass, Containers: []corev1.Container{{Name: "trial", Image: "none"}},
		},
	}
	err := errors.New("this server cannot try one")
	if p.dryRuns() {
		_, err = p.typed.CoreV1().Pods(ds.GetNamespace()).
			Create(ctx, trial, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	}
	switch {
	case err == nil:
	case words.ContainsAny(err.Error(), "PriorityClass", "priorityClass"):
		return fmt.Errorf("namespace %s may not use the class %s: %w", ds.GetNamespace(), fixes.CriticalClass, err)
	case ds.GetNamespace() != metav1.NamespaceSystem:
		p.guard("we could not try a pod of that class as a dry run; if a quota forbids it, no new pod will start")
	}
	return nil
}

package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/rest"

	"kubevitals/diagnose"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/foresee"
	"kubevitals/watch"
	"kubevitals/watch/process"
	"kubevitals/watch/proposal"
	"kubevitals/watch/source"
)

// CanApply tells what applying the manifests would do. It merges each object with the cluster's own, in place, and
// makes dry runs. It cannot write.
func (f *Fixer) CanApply(ctx context.Context, p *proposal.Proposal) (*foresee.Forecast, error) {
	d := f.Latest()
	if err := needWholeNodes(d); err != nil {
		return nil, err
	}
	a, err := f.connectForDryRuns()
	if err != nil {
		return nil, err
	}
	stored, err := a.mergeAll(ctx, p)
	if err != nil {
		return nil, err
	}
	change := foresee.NewChange(d.Snapshot, p)
	trials := &trials{api: a, change: change, snapshot: d.Snapshot, readOnly: f.ReadOnly}
	trials.tryAll(ctx, stored)
	return foresee.Predict(d.View(), change), nil
}

// CanApplyAsSaved is CanApply for a dump or the end of a recording.
func CanApplyAsSaved(d *diagnose.Diagnosis, p *proposal.Proposal) (*foresee.Forecast, error) {
	if err := needWholeNodes(d); err != nil {
		return nil, err
	}
	change := foresee.NewChange(d.Snapshot, p)
	if len(change.DaemonSets) > 0 {
		change.NotChecked("the server's validation, webhooks, quotas and accounts (only a live cluster is asked)")
	}
	return foresee.Predict(d.View(), change), nil
}

func needWholeNodes(d *diagnose.Diagnosis) error {
	if !d.HasData(watch.Nodes) {
		return fmt.Errorf("cannot tell where pods would run without the nodes (nodes %s)", d.Streams[watch.Nodes].Why())
	}
	if slices.ContainsFunc(d.Nodes, (*watch.NodeRecord).FromTableRow) {
		return errors.New("a table of nodes lacks their labels and taints; give --from the output of: " +
			"kubectl get nodes,namespaces,daemonsets,pods -A -o yaml")
	}
	return nil
}

// onlyDryRuns is a transport that lets no real write through.
type onlyDryRuns struct{ next http.RoundTripper }

func (t onlyDryRuns) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method != http.MethodGet && req.URL.Query().Get("dryRun") != metav1.DryRunAll {
		return nil, errors.New("a forecast makes no write")
	}
	return t.next.RoundTrip(req)
}

func (f *Fixer) connectForDryRuns() (api, error) {
	guarded := &Fixer{Config: func() (*rest.Config, error) {
		config, err := f.Config()
		if err != nil {
			return nil, err
		}
		config = rest.CopyConfig(config)
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return onlyDryRuns{next} })
		return config, nil
	}}
	return guarded.connect()
}

// storedObjects holds the cluster's own version of the objects that exist.
type storedObjects map[watch.Ref]*unstructured.Unstructured

// mergeAll reads the DaemonSets, Namespaces and Nodes of the manifests from the server, and merges each.
func (a api) mergeAll(ctx context.Context, p *proposal.Proposal) (storedObjects, error) {
	objects := slices.Concat(p.OfKind(watch.KindDaemonSet), p.OfKind(watch.KindNamespace), p.OfKind(watch.KindNode))
	found := make([]*unstructured.Unstructured, len(objects))
	group, ctx := process.NewGroup(ctx, maxParallelReads)
	for i, o := range objects {
		group.Go(func() (err error) {
			found[i], err = a.find(ctx, o.Ref())
			if found[i] != nil {
				err = mergeWithStored(o, found[i])
			}
			if err != nil {
				return fmt.Errorf("%s: %w", o.Place(), err)
			}
			return nil
		})
	}
	err := group.Wait()
	stored := storedObjects{}
	for i, o := range objects {
		stored[o.Ref()] = found[i]
	}
	return stored, err
}

// mergeWithStored gives the object what kubectl apply would keep of the stored one: all that the last apply did not
// set.
func mergeWithStored(o *proposal.Object, stored *unstructured.Unstructured) error {
	if o.Merged {
		return nil
	}
	lastApplied := stored.GetAnnotations()[corev1.LastAppliedConfigAnnotation]
	if lastApplied == "" && o.GetKind() == watch.KindDaemonSet && isAppliedWhole(stored) {
		return nil
	}
	applied := o.DeepCopy()
	applied.SetAPIVersion(stored.GetAPIVersion())
	applied.SetResourceVersion("")
	delete(applied.Object, "status")
	modified, _ := json.Marshal(applied.Object) // Both came from JSON.
	current, _ := json.Marshal(stored.Object)
	schema, err := strategicpatch.NewPatchMetaFromStruct(o.Empty())
	if err != nil {
		return err
	}
	const overwrite = true
	patch, err := strategicpatch.CreateThreeWayMergePatch([]byte(cmp.Or(lastApplied, "{}")), modified, current, schema,
		overwrite)
	if err != nil {
		return fmt.Errorf("it cannot be merged with the stored %s: %w", o.GetKind(), err)
	}
	merged, err := strategicpatch.StrategicMergePatchUsingLookupPatchMeta(current, patch, schema)
	if err != nil {
		return fmt.Errorf("it cannot be merged with the stored %s: %w", o.GetKind(), err)
	}
	o.Merged = true
	return o.UnmarshalJSON(merged)
}

// isAppliedWhole reports whether the object is kept by a tool that removes what a new version leaves out, and keeps its
// record of the last version where we do not read it. Helm and server-side apply do.
func isAppliedWhole(stored *unstructured.Unstructured) bool {
	isApply := func(e metav1.ManagedFieldsEntry) bool { return e.Operation == metav1.ManagedFieldsOperationApply }
	return fixes.Owner(stored) != "" || slices.ContainsFunc(stored.GetManagedFields(), isApply)
}

// podOf returns a pod like those of a DaemonSet that was read from the server.
func podOf(daemonSet *unstructured.Unstructured) *corev1.Pod {
	return source.DaemonPod(proposal.As[appsv1.DaemonSet](&proposal.Object{Unstructured: daemonSet}))
}

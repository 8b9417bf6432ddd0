package apply

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubectl/pkg/drain"

	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
	"kubevitals/watch/source"
)

// api is the cluster as fixes reach it.
type api struct {
	typed   kubernetes.Interface
	dynamic dynamic.Interface
}

func (f *Fixer) connect() (api, error) {
	config, err := f.Config()
	if err != nil {
		return api{}, err
	}
	typed, err := kubernetes.NewForConfig(config)
	if err != nil {
		return api{}, err
	}
	untyped, err := dynamic.NewForConfig(config)
	return api{typed: typed, dynamic: untyped}, err
}

// fieldManager is the name under which the server records our writes.
const fieldManager = "kubevitals"

func (a api) client(ref watch.Ref) dynamic.ResourceInterface {
	return a.dynamic.Resource(source.ResourceOf(ref.Kind)).Namespace(ref.Namespace)
}

// find returns nil for an object that does not exist.
func (a api) find(ctx context.Context, ref watch.Ref) (*unstructured.Unstructured, error) {
	obj, err := a.client(ref).Get(ctx, ref.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s %s: %w", ref.Kind, ref, err)
	}
	return obj, nil
}

// read demands that the object exists and, unless uid is empty, is that very one.
func (a api) read(ctx context.Context, ref watch.Ref, uid string) (*unstructured.Unstructured, error) {
	obj, err := a.find(ctx, ref)
	if err == nil {
		err = fixes.CheckUID(ref, uid, obj)
	}
	return obj, err
}

// patchesItsCache is true for a server before 1.11. It applies a patch to the object in its cache, and stores only what
// that changes. If the cache is late, it refuses the patch, or accepts it and loses some of it.
func patchesItsCache(minor int) bool { return minor < 11 }

// awaitCache waits until the server's cache has that version of the object, or a later one. The server does the
// waiting, for a few seconds at most. An object that has gone is left for the write to find.
func (a api) awaitCache(ctx context.Context, obj *unstructured.Unstructured) error {
	ref := fixes.RefOf(obj)
	_, err := a.client(ref).Get(ctx, ref.Name, metav1.GetOptions{ResourceVersion: obj.GetResourceVersion()})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("cannot read the present %s %s from the server's cache: %w; try again", ref.Kind, ref, err)
	}
	return nil
}

// evictionVersion is the version of the eviction API that the server takes.
func (a api) evictionVersion() (schema.GroupVersion, error) {
	version, err := drain.CheckEvictionSupport(a.typed)
	if err != nil || version.Empty() {
		return version, errors.Join(errors.New("cannot find the server's eviction API"), err)
	}
	return version, nil
}

// write sends the step. current is its object as just read, from which the request takes its preconditions. An eviction
// has no dry run here, and would really evict. For a patch or a create, write returns the object as written.
func (a api) write(
	ctx context.Context, s *step, current *unstructured.Unstructured, dryRun []string,
) (*unstructured.Unstructured, error) {
	switch s.Verb {
	case create:
		options := metav1.CreateOptions{DryRun: dryRun, FieldManager: fieldManager}
		return a.client(s.Object).Create(ctx, &unstructured.Unstructured{Object: s.Saved}, options)
	case patch:
		kind, body, err := s.boundPatch(current)
		if err != nil {
			return nil, err
		}
		options := metav1.PatchOptions{DryRun: dryRun, FieldManager: fieldManager}
		return a.client(s.Object).Patch(ctx, s.Object.Name, kind, body, options)
	case remove:
		// Servers before 1.14 ignore the resourceVersion precondition, and check only the UID.
		preconditions := &metav1.Preconditions{UID: new(types.UID(s.UID)), ResourceVersion: new(current.GetResourceVersion())}
		options := metav1.DeleteOptions{DryRun: dryRun, Preconditions: preconditions}
		if s.Force {
			options.GracePeriodSeconds = new(int64(0))
		}
		return nil, a.client(s.Object).Delete(ctx, s.Object.Name, options)
	}
	// The remaining verb is evict. The eviction of kubectl's drain package has no precondition, and a StatefulSet reuses
	// names.
	body, err := json.Marshal(policyv1.Eviction{
		TypeMeta:      metav1.TypeMeta{APIVersion: s.eviction.String(), Kind: drain.EvictionKind},
		ObjectMeta:    metav1.ObjectMeta{Namespace: s.Object.Namespace, Name: s.Object.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(s.UID)},
	})
	if err != nil {
		return nil, err
	}
	return nil, a.typed.CoreV1().RESTClient().Post().Namespace(s.Object.Namespace).Resource("pods").Name(s.Object.Name).
		SubResource("eviction").Body(body).Do(ctx).Error()
}

package apply

import (
	"context"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kubevitals/diagnose/foresee"
	"kubevitals/watch"
	"kubevitals/watch/process"
	"kubevitals/watch/proposal"
	"kubevitals/watch/words"
)

// trials asks the server what it would do with the DaemonSets of a change, and with their pods.
type trials struct {
	api
	snapshot *watch.Snapshot
	readOnly bool

	mu     sync.Mutex // guards the change's notes
	change *foresee.Change
}

var dryRunAll = []string{metav1.DryRunAll}

func (t *trials) notChecked(format string, args ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.change.NotChecked(format, args...)
}

func (t *trials) cannotTell(format string, args ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.change.CannotTell(format, args...)
}

// failed notes a request that got no verdict. Unless we merely lack the right, the forecast cannot tell.
func (t *trials) failed(what string, err error) {
	if lacksRightOrDryRun(err) {
		t.notChecked("%s: %s", what, words.Mask(err.Error()))
	} else {
		t.cannotTell("%s: %s", what, words.Mask(err.Error()))
	}
}

// lacksRightOrDryRun reports whether the error is about us, or about a webhook that supports no dry run.
func lacksRightOrDryRun(err error) bool {
	isAboutUs := apierrors.IsForbidden(err) && strings.Contains(err.Error(), `User "`) &&
		strings.Contains(err.Error(), `" cannot `)
	return isAboutUs || strings.Contains(err.Error(), "does not support dry run")
}

func (t *trials) tryAll(ctx context.Context, stored storedObjects) {
	group, _ := process.NewGroup(ctx, maxParallelReads)
	for _, p := range t.change.DaemonSets {
		old := stored[p.Manifest.Ref()]
		if old != nil {
			p.OldPod = podOf(old)
		}
		namespace := p.Manifest.GetNamespace()
		group.Go(func() error {
			quotas, err := t.typed.CoreV1().ResourceQuotas(namespace).List(ctx, metav1.ListOptions{})
			if err != nil {
				t.failed("the quotas of "+namespace, err)
				return nil
			}
			p.Quotas = quotas.Items
			return nil
		})
		group.Go(func() error {
			t.try(ctx, p, old)
			return nil
		})
	}
	t.change.StoredPods = map[watch.Ref]*corev1.Pod{}
	for _, ref := range t.change.Reguarded() {
		if stored, _ := t.find(ctx, ref); stored != nil { // The forecast says which could not be read.
			t.change.StoredPods[ref] = podOf(stored)
		}
	}
	_ = group.Wait() // none returns an error
}

func (t *trials) try(ctx context.Context, p *foresee.Proposed, old *unstructured.Unstructured) {
	namespace := p.Manifest.GetNamespace()
	exists := t.snapshot.Namespaces[namespace] != nil || !t.snapshot.HasData(watch.Namespaces)
	isCreated := t.change.Find(watch.Ref{Kind: watch.KindNamespace, Name: namespace}) != nil
	switch {
	case !exists && !isCreated:
		t.cannotTell("admission in the namespace %s, which does not exist; create it, or add it to the manifests", namespace)
	case !hasDryRun(t.snapshot.Server):
		t.notChecked("validation, webhooks, and a default selector that no pod shows: this server has no dry run")
	case t.readOnly:
		t.notChecked("validation and webhooks: --readonly allows no dry run")
	case !exists:
		t.notChecked("validation and webhooks in the namespace %s, which is new", namespace)
	case t.change.AltersAdmission(namespace):
		t.notChecked("webhooks in the namespace %s, which the manifests change", namespace)
		t.tryDaemonSet(ctx, p, old)
	default:
		t.tryDaemonSet(ctx, p, old)
		t.tryPod(ctx, p)
	}
	if !p.Tried && p.Refusal == "" && (exists || isCreated) {
		t.lookForAccount(ctx, p)
	}
}

// tryDaemonSet has the server check the DaemonSet, which also gives it the server's defaults.
func (t *trials) tryDaemonSet(ctx context.Context, p *foresee.Proposed, old *unstructured.Unstructured) {
	object := p.Manifest.DeepCopy()
	if object.GetAPIVersion() != "apps/v1" && t.snapshot.Server.Minor >= 16 {
		p.Invalid = "it no longer serves " + object.GetAPIVersion() + "; use apps/v1"
		return
	}
	object.SetAPIVersion("apps/v1")
	object.SetResourceVersion("") // A busy status would make ours stale.
	client := t.client(p.Manifest.Ref())
	var err error
	if old == nil {
		object, err = client.Create(ctx, object, metav1.CreateOptions{DryRun: dryRunAll, FieldManager: fieldManager})
	} else {
		object, err = client.Update(ctx, object, metav1.UpdateOptions{DryRun: dryRunAll, FieldManager: fieldManager})
	}
	switch {
	case err == nil:
		p.Manifest.Unstructured = object
		p.Manifest.Merged = true
		p.Pod = podOf(object)
	case isVerdict(err):
		p.Invalid = words.Mask(err.Error())
	default:
		t.failed("whether the server takes "+p.Manifest.Ref().String(), err)
	}
}

// isVerdict reports whether the error of a dry run is one that the real request would get too.
func isVerdict(err error) bool {
	byWebhook := words.ContainsAny(err.Error(), "denied the request", "failed calling webhook")
	return !lacksRightOrDryRun(err) && (predictsRefusal(err) || byWebhook)
}

// tryPod sends one of the DaemonSet's pods through admission, without what the same manifests would only create.
func (t *trials) tryPod(ctx context.Context, p *foresee.Proposed) {
	if p.Invalid != "" {
		return
	}
	pod := p.Pod.DeepCopy()
	if t.createsAccount(ctx, accountOf(pod)) {
		pod.Spec.ServiceAccountName = ""
		pod.Spec.DeprecatedServiceAccount = ""
	}
	hasNewClass := t.change.Find(watch.Ref{Kind: proposal.KindPriorityClass, Name: pod.Spec.PriorityClassName}) != nil
	if hasNewClass {
		pod.Spec.PriorityClassName = ""
	}
	class := pod.Spec.RuntimeClassName
	if class != nil && slices.Contains(t.change.Usable, watch.Ref{Kind: proposal.KindRuntimeClass, Name: *class}) {
		t.notChecked("what the RuntimeClass %s of the manifests adds to pods", *class)
		pod.Spec.RuntimeClassName = nil
	}
	admitted, err := t.typed.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: dryRunAll})
	switch {
	case err == nil:
		p.Pod = admitted
		p.Tried = true
		if hasNewClass {
			p.Pod.Spec.Priority = nil
		}
		t.doubtConstraint(p)
	case !isVerdict(err):
		t.failed("admission of the pods of "+p.Manifest.Ref().String(), err)
	case t.mayFitQuota(p, err):
		t.notChecked("webhooks for %s, whose quota has no room for one more pod", p.Manifest.Ref())
	default:
		p.Refusal = admissionReason(err.Error())
	}
}

// createsAccount reports whether the account is in the manifests, and not yet in the cluster.
func (t *trials) createsAccount(ctx context.Context, account watch.Ref) bool {
	if t.change.Find(account) == nil {
		return false
	}
	stored, _ := t.find(ctx, account) // One that cannot be read is taken to be new.
	return stored == nil
}

// doubtConstraint notes a pod that OpenShift admitted under more than its usual constraint. Admission counts the rights
// of whoever creates a pod, and we may have more than the pod's account.
func (t *trials) doubtConstraint(p *foresee.Proposed) {
	constraint := p.Pod.Annotations["openshift.io/scc"]
	if constraint != "" && !strings.HasPrefix(constraint, "restricted") {
		t.cannotTell("whether the account of %s may use the SCC %s, as you may", p.Manifest.Ref(), constraint)
	}
}

// mayFitQuota reports whether a quota refused the dry run, and may have room once an old pod has gone or the manifests
// have changed it. The forecast's own sums then decide.
func (t *trials) mayFitQuota(p *foresee.Proposed, err error) bool {
	isOfNamespace := func(o *proposal.Object) bool { return o.GetNamespace() == p.Pod.Namespace }
	changesQuota := slices.ContainsFunc(t.change.OfKind(proposal.KindQuota), isOfNamespace)
	return strings.Contains(err.Error(), "exceeded quota") && (p.OldPod != nil || changesQuota)
}

func accountOf(pod *corev1.Pod) watch.Ref {
	return watch.Ref{Kind: proposal.KindAccount, Namespace: pod.Namespace, Name: pod.Spec.ServiceAccountName}
}

// lookForAccount checks that the pods' ServiceAccount exists, where no dry run has.
func (t *trials) lookForAccount(ctx context.Context, p *foresee.Proposed) {
	account := accountOf(p.Pod)
	if account.Name == "" || account.Name == "default" || t.change.Find(account) != nil {
		return
	}
	found, err := t.find(ctx, account)
	if err != nil {
		t.failed("the account "+account.String(), err)
	} else if found == nil {
		p.Refusal = "its ServiceAccount " + account.Name + " does not exist"
	}
}

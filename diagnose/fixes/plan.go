package fixes

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
)

// A Plan is what a fix wants done about one offer. Package apply sets the fields from View to Live, and the fix sets
// the rest.
type Plan struct {
	// View is the cluster as we watch it.
	*facts.View
	Offer finding.Offer
	// Subject is the offer's subject, as just read from the server.
	Subject *unstructured.Unstructured
	// Subjects names the subjects of all the offers that are planned together.
	Subjects []string
	// Troubled is set if the subject has a finding above info.
	Troubled bool
	Live     Live

	// OfferPatch starts as the offer's merge patch. It is sent to each of the offer's targets, before the Writes.
	OfferPatch map[string]any
	// Final means that OfferPatch is not to be undone.
	Final bool
	// Writes are made in order.
	Writes []Write
	// Commands are the kubectl equivalent. They start as the offer's command.
	Commands []string

	// Effects and Warnings are sentences for the preview.
	Effects, Warnings []string
	// Reversal says what an undo would restore, or that nothing can be. It starts as the previous offer's plan left it.
	Reversal string
	// Guards are reasons why a key press is not enough to confirm the plan, so that the object's name must be typed.
	Guards []string
	// Risks give such reasons as depend on the cluster's state. They are asked again when the operator confirms.
	Risks []func(*facts.View) []Risk
	// Facts are read from the server again before the first write.
	Facts []Fact
	// Displaces lists pods like those that the scheduler will remove because of the writes, for the forecast.
	Displaces []*watch.Pod
	// Restores lists the UIDs of deleted Nodes whose labels the writes put back.
	Restores []string

	// Result, if set, is waited for after the writes. So is Recovery, which is about the workloads of a silent node.
	Result, Recovery Result
	// Slack is how much longer than usual the results may show no progress.
	Slack time.Duration
}

// A Result reports whether what a plan promised has happened, and the figures so far.
type Result func(*facts.View) (reached bool, figures string)

// Live answers what our view cannot. None of its methods changes the cluster.
type Live interface {
	// Get reads an object from the server. It returns nil if there is none.
	Get(ref watch.Ref) (*unstructured.Unstructured, error)
	// List reads a namespace's objects of one resource from the server.
	List(r schema.GroupVersionResource, namespace string, options metav1.ListOptions) ([]unstructured.Unstructured, error)
	// DryRunPod asks admission whether it would take the pod. It also fails on a server that has no dry run.
	DryRunPod(namespace string, pod *corev1.Pod) error
	// DryRunTemplate returns a DaemonSet's template as the server would store it, or unchanged if it does not say.
	DryRunTemplate(daemonSet watch.Ref, template map[string]any) any
	// Predecessor returns, from the undo log, the deleted Node whose place the Node with this UID has taken, or nil.
	Predecessor(uid string) *unstructured.Unstructured
}

// A Risk is a reason why a key is not enough to confirm a plan. Typing the name consents to the kinds of risk that
// the preview showed, for the nodes that it showed them for.
type Risk struct {
	Kind, Node, Text string
}

// A Fact is a label or annotation that a plan depends on, and does not itself write.
type Fact struct {
	Object watch.Ref
	Path   []string
	// Value is nil if the label or annotation is absent.
	Value any
}

func (p *Plan) write(w Write) { p.Writes = append(p.Writes, w) }

func (p *Plan) effect(format string, args ...any) {
	p.Effects = append(p.Effects, fmt.Sprintf(format, args...))
}

func (p *Plan) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

func (p *Plan) guard(format string, args ...any) {
	p.Guards = append(p.Guards, fmt.Sprintf(format, args...))
}

// dependOn makes a Fact of one key in an object's "labels" or "annotations", with the value that our view has.
func (p *Plan) dependOn(object watch.Ref, field, key string, seen map[string]string) {
	fact := Fact{Object: object, Path: []string{"metadata", field, key}}
	if value, ok := seen[key]; ok {
		fact.Value = value
	}
	p.Facts = append(p.Facts, fact)
}

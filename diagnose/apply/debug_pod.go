package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"

	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
	"kubevitals/watch/cluster/transport"
	"kubevitals/watch/words"
)

// This file runs a command on nodes through debug pods. Each pod belongs to a Job with a deadline and a time to live,
// so the cluster itself removes it, whatever becomes of us.

// Examine is the Fix of a plan that only runs debug pods.
const Examine = "examine"

const (
	debugDeadline = 3 * time.Minute
	// debugKept is how long a Job that has ended stays, for its output to be read.
	debugKept = 30 * time.Second
)

// DebugPods says what to run, and where.
type DebugPods struct {
	Namespace, Image string
	// Nodes has the node in question first. Commands holds the command for each.
	Nodes    []string
	Commands map[string][]string
}

// PlanDebugPods plans a Job on each node. It writes nothing.
func (f *Fixer) PlanDebugPods(ctx context.Context, pods DebugPods) (*Plan, error) {
	p, err := f.planner()
	if err != nil {
		return nil, err
	}
	p.DebugJobs = map[string]watch.Ref{}
	for _, node := range pods.Nodes {
		if p.DebugJobs[node], err = p.addDebugJob(debugJob(Examine, pods, node)); err != nil {
			return nil, err
		}
		p.Commands = append(p.Commands, "kubevitals examine --script | "+p.server.Command("debug", "node/"+node, "-i",
			"-n", pods.Namespace, "--image="+pods.Image, "--profile=sysadmin", "--", "chroot", "/host", "sh"))
	}
	p.Fix = Examine
	p.Title = "Examine " + pods.Nodes[0] + " through a debug pod"
	p.Phrase = pods.Nodes[0] // If the plan must be confirmed by typing, this is the text.
	p.ExaminedNodes = pods.Nodes
	p.effect("runs a privileged pod of the image %s on %s, with the machine's processes and network",
		pods.Image, words.List(pods.Nodes, 3))
	p.effect("its script only reads; kubevitals examine --script prints it")
	p.effect("what the script prints, with secrets masked, is in that pod's log")
	p.Reversal = fmt.Sprintf("nothing: the cluster removes each pod %s after it ends, and ends it after %s",
		words.Duration(debugKept), words.Duration(debugDeadline))
	return p.finish(ctx)
}

// addDebugJob adds the step that creates the Job, and returns its name.
func (p *planner) addDebugJob(job *batchv1.Job) (watch.Ref, error) {
	const firstWithTTL = 21 // From this minor version on, a Job's time to live is honoured by default.
	if p.server.Minor < firstWithTTL {
		return watch.Ref{}, errors.New("before Kubernetes 1.21, a cluster does not remove a debug pod by itself; use --ssh")
	}
	v := p.d.View()
	node := job.Spec.Template.Spec.NodeName
	if n := v.RegisteredNode(node); n == nil || v.MissedHeartbeat(n) || n.Node.RuntimeFails() {
		return watch.Ref{}, fmt.Errorf("%s cannot start a pod now; use --ssh", node)
	}
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(job)
	s := &step{Verb: create, Object: fixes.RefOf(&unstructured.Unstructured{Object: object}), Saved: object}
	p.steps = append(p.steps, s)
	return s.Object, err
}

// debugJob returns a Job for that purpose, which is the Fix of its plan.
func debugJob(purpose string, pods DebugPods, node string) *batchv1.Job {
	name := "kubevitals-" + purpose + "-" + rand.String(5)
	labels := map[string]string{"app.kubernetes.io/name": "kubevitals-" + purpose}
	return &batchv1.Job{
		TypeMeta:   metav1.TypeMeta{APIVersion: "batch/v1", Kind: "Job"},
		ObjectMeta: metav1.ObjectMeta{Namespace: pods.Namespace, Name: name, Labels: labels},
		Spec: batchv1.JobSpec{
			BackoffLimit:            new(int32(0)),
			ActiveDeadlineSeconds:   new(int64(debugDeadline.Seconds())),
			TTLSecondsAfterFinished: new(int32(debugKept.Seconds())),
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec: corev1.PodSpec{
					NodeName: node, HostPID: true, HostNetwork: true, RestartPolicy: corev1.RestartPolicyNever,
					// With no token and no volume, the pod needs nothing of the node but its runtime.
					AutomountServiceAccountToken:  new(false),
					TerminationGracePeriodSeconds: new(int64(1)),
					Tolerations:                   []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
					Containers: []corev1.Container{{
						Name: purpose, Image: pods.Image, Command: escapeVariables(pods.Commands[node]),
						SecurityContext: &corev1.SecurityContext{Privileged: new(true)},
					}},
				},
			},
		},
	}
}

// escapeVariables keeps the kubelet from taking $(NAME) and $$ in a command for its own.
func escapeVariables(command []string) []string {
	escaped := make([]string, len(command))
	for i, arg := range command {
		escaped[i] = strings.ReplaceAll(arg, "$", "$$")
	}
	return escaped
}

// DebugOutput waits until a Job of PlanDebugPods has ended, and returns what its pod printed.
func (f *Fixer) DebugOutput(ctx context.Context, job watch.Ref) (string, error) {
	a, err := f.connect()
	if err != nil {
		return "", err
	}
	pod, err := f.awaitDebugPod(ctx, a, job, corev1.PodSucceeded)
	if err != nil {
		return "", err
	}
	text, err := a.typed.CoreV1().Pods(pod.Namespace).
		GetLogs(pod.Name, &corev1.PodLogOptions{LimitBytes: new(int64(32 << 20))}).DoRaw(ctx)
	if err != nil {
		return "", fmt.Errorf("the output of its debug pod cannot be read (%w); use --ssh", err)
	}
	return string(text), nil
}

// awaitDebugPod returns the Job's pod once it is in that phase, or has ended.
func (f *Fixer) awaitDebugPod(ctx context.Context, a api, job watch.Ref, phase corev1.PodPhase) (*corev1.Pod, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, debugDeadline, errors.New("its debug pod did not finish; use --ssh"))
	defer cancel()
	for sleep(ctx, time.Second) {
		list, err := a.typed.CoreV1().Pods(job.Namespace).List(ctx, metav1.ListOptions{LabelSelector: "job-name=" + job.Name})
		if err != nil {
			return nil, transport.CauseOr(ctx, err)
		}
		subject := job // Warnings are about the Job until it has a pod.
		if len(list.Items) > 0 {
			pod := &list.Items[0]
			subject = watch.Ref{Kind: watch.KindPod, Namespace: pod.Namespace, Name: pod.Name}
			if slices.Contains([]corev1.PodPhase{phase, corev1.PodSucceeded, corev1.PodFailed}, pod.Status.Phase) {
				return pod, nil
			}
		}
		// A pod that is refused, or that gets no image, would keep us waiting until the deadline.
		for _, s := range f.Latest().Signals {
			if s.Object == subject && strings.HasPrefix(s.Reason, "Failed") {
				return nil, fmt.Errorf("its debug pod does not start: %s; try another --image or -n, or --ssh",
					words.Gist(s.Example))
			}
		}
	}
	return nil, context.Cause(ctx)
}

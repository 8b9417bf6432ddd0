package apply

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// Shell is the Fix of a plan that starts a pod with a shell on a node.
const Shell = "shell"

// shellDeadline ends a shell that was left behind, as by a kill or a lost link.
const shellDeadline = time.Hour

// enterMachine starts the machine's own shell, from a privileged container that shares its processes and network.
var enterMachine = []string{
	"nsenter", "-t", "1", "-m", "-u", "-i", "--", "sh", "-c", "cd; command -v bash >/dev/null && exec bash -l; exec sh -l",
}

// PlanShellPod plans a Job whose pod has a shell on the node. It writes nothing.
func (f *Fixer) PlanShellPod(ctx context.Context, node, namespace, image string) (*Plan, error) {
	p, err := f.planner()
	if err != nil {
		return nil, err
	}
	pods := DebugPods{Namespace: namespace, Image: image, Commands: map[string][]string{node: enterMachine}}
	job := debugJob(Shell, pods, node)
	job.Spec.ActiveDeadlineSeconds = new(int64(shellDeadline.Seconds()))
	container := &job.Spec.Template.Spec.Containers[0]
	container.Stdin = true
	container.StdinOnce = true
	container.TTY = true
	if p.ShellJob, err = p.addDebugJob(job); err != nil {
		return nil, err
	}
	p.Fix = Shell
	p.Title = "Open a shell on " + node + " through a debug pod"
	p.Phrase = node
	p.Commands = []string{p.server.Command("debug", "node/"+node, "-it", "-n", namespace, "--image="+image,
		"--profile=sysadmin", "--", "chroot", "/host")}
	p.effect("runs a privileged pod of the image %s on %s, and gives you the machine's shell as root", image, node)
	p.effect("what the shell prints is in that pod's log; what you do there is not in the journal")
	p.Reversal = "nothing: the pod is removed when you leave the shell, and by the cluster after " +
		words.Duration(shellDeadline)
	return p.finish(ctx)
}

// AwaitShell waits until the Job of PlanShellPod runs, and returns its pod.
func (f *Fixer) AwaitShell(ctx context.Context, job watch.Ref) (watch.Ref, error) {
	a, err := f.connect()
	if err != nil {
		return watch.Ref{}, err
	}
	pod, err := f.awaitDebugPod(ctx, a, job, corev1.PodRunning)
	if err != nil {
		return watch.Ref{}, err
	}
	if pod.Status.Phase != corev1.PodRunning {
		return watch.Ref{}, errors.New("its pod ended at once; the image needs nsenter, and the machine a shell")
	}
	return watch.Ref{Kind: watch.KindPod, Namespace: pod.Namespace, Name: pod.Name}, nil
}

// RemoveShell deletes the Job of PlanShellPod, and with it the pod.
func (f *Fixer) RemoveShell(ctx context.Context, job watch.Ref) error {
	a, err := f.connect()
	if err != nil {
		return err
	}
	withPod := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	err = a.client(job).Delete(ctx, job.Name, withPod)
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

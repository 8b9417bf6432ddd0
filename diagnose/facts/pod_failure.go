package facts

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// This file finds the pods that fail because of their node.
//
// It tells at which step each pod fails, groups those that fail alike, and
// compares them with the same workloads on other nodes. It needs no knowledge of the failure itself.

// A PodStep is a part of a pod's life on its node.
type PodStep int

// The steps. A failure at one may cause failures at those after it.
const (
	StepAdmit PodStep = iota
	StepSandbox
	StepNetwork
	StepMount
	StepPull
	StepCreate
	StepStart // it waits, and nothing says for what
	StepStop
	StepRun
	StepProbe
)

// Verb completes a sentence about pods.
func (s PodStep) Verb() string {
	return [...]string{
		StepAdmit: "are rejected", StepSandbox: "get no sandbox", StepNetwork: "get no network", StepMount: "cannot mount their volumes",
		StepPull: "cannot pull their images", StepCreate: "cannot start their containers", StepStart: "do not start",
		StepStop: "cannot be stopped", StepRun: "keep crashing", StepProbe: "fail their probes",
	}[s]
}

// A PodFailure is one pod's.
type PodFailure struct {
	Pod   *watch.Pod
	Step  PodStep
	Since time.Time
	// Said is what the failing part said, if anything.
	Said string
	// Stopped means that its container ends as one does that is told to, and that no probe asked for that.
	Stopped bool
}

const (
	// eventFreshness is the longest wait for an event's next count, since the kubelet sends one in five minutes.
	eventFreshness = 11 * time.Minute
	// startPatience allows for a large image, of which the pod's status says nothing.
	startPatience = 15 * time.Minute
)

var (
	aboutNetwork = regexp.MustCompile(`(?i)network|\bcni\b`)
	// ownFault matches what a pod's spec asks for in vain, on whichever node.
	ownFault = regexp.MustCompile(`(?i)(configmap|secret|persistentvolumeclaim)s? "[^"]+" not found|non-existent|` +
		`couldn't find key|executable file not found|manifest unknown|: not found$|Multi-Attach|runAsNonRoot|` +
		`repository does not exist`)
	// ownSetUp does the same for a sandbox too, whose programs and image are the node's.
	ownSetUp = regexp.MustCompile(`\w\.io "[^"]+" not found|memory limit too low`)
)

// PodFailureOf tells how a pod that is bound to a node fails, if it does.
func PodFailureOf(v *View, p *watch.Pod) (f PodFailure, fails bool) {
	if !p.Bound || p.Ready && !p.Deleting || p.Phase == corev1.PodSucceeded {
		return f, false
	}
	f = PodFailure{Pod: p, Since: p.Created}
	switch detail := p.Detail(); {
	case p.Deleting:
		f.Step, f.Since, f.Said = StepStop, detail.DeleteBy, exampleOf(latestWarning(v, p, "FailedKillPod"))
		return f, !p.Ended() && (f.Said != "" || len(detail.Finalizers) == 0)
	case p.Phase == corev1.PodFailed:
		f.Step, f.Said = StepAdmit, detail.Reason+": "+detail.Message
		ranFirst := slices.Contains([]string{"", "Evicted", "Terminated", "DeadlineExceeded", "Preempting"}, detail.Reason)
		return f, !ranFirst && !strings.Contains(detail.Reason, "Shutdown") && v.Age(p.Created) < Recent
	}
	fails = f.inContainer(v) || f.inSetup(v) || f.unready(v)
	return f, fails && !f.isOwn()
}

func (f *PodFailure) isOwn() bool {
	if ownSetUp.MatchString(f.Said) {
		return !strings.Contains(f.Said, `"`+f.Pod.Node+`" not found`)
	}
	return f.Step > StepNetwork && ownFault.MatchString(f.Said)
}

func (f *PodFailure) inContainer(v *View) bool {
	p := f.Pod
	for _, c := range p.Detail().Containers {
		switch {
		case c.AwaitsImage() && c.Waiting != "InvalidImageName":
			f.Step, f.Said = StepPull, PullError(v, p, c)
		case strings.HasSuffix(c.Waiting, "Error"):
			f.Step, f.Said = StepCreate, c.Message
		case c.Waiting != "" && (c.Exit == "StartError" || c.Exit == "ContainerCannotRun"):
			f.Step, f.Said = StepCreate, c.ExitMessage
		case p.KeepsExiting(c, v.Now) && (c.Exit != "OOMKilled" || c.Unlimited):
			f.Step, f.Said = StepRun, c.Exits()
			f.Stopped = c.Exit != "" && c.Exit != "OOMKilled" && slices.Contains([]int{0, 137, 143}, int(c.ExitCode))
			if s := latestWarning(v, p, "Unhealthy"); s != nil {
				f.Said, f.Stopped = s.Example, false
			}
		default:
			continue
		}
		if c.Restarts > 0 {
			f.Since = loopStart(p, c)
		}
		return true
	}
	return false
}

// loopStart works back through the back-offs, since a pod may be ready for a moment between any two crashes.
func loopStart(p *watch.Pod, c watch.Container) time.Time {
	const doublings = 5
	backOffs := 10*time.Second<<min(c.Restarts, doublings) + 5*time.Minute*time.Duration(max(0, c.Restarts-doublings))
	start := slices.MinFunc([]time.Time{p.ReadySince, c.ExitedAt.Add(-backOffs)}, time.Time.Compare)
	return slices.MaxFunc([]time.Time{p.Created, start}, time.Time.Compare)
}

// PullError is why a container's image cannot be pulled. During a back-off, older kubelets say that only in an event.
func PullError(v *View, p *watch.Pod, c watch.Container) string {
	for _, s := range slices.Backward(podWarnings(v, p)) {
		if strings.HasPrefix(s.Example, "Failed to pull image") && !strings.Contains(c.Message, "ErrImagePull") &&
			c.Waiting == "ImagePullBackOff" {
			return s.Example
		}
	}
	return cmp.Or(c.Message, c.Waiting)
}

func (f *PodFailure) inSetup(v *View) bool {
	s := latestWarning(v, f.Pod, "FailedCreatePodSandBox", "FailedCreatePodContainer", "FailedMount", "FailedAttachVolume",
		"FailedMapVolume")
	if s == nil && f.Pod.Phase == corev1.PodPending { // a kubelet has no reason of its own for every step
		s = latestWarning(v, f.Pod, "Failed", "FailedSync", "FailedValidation", "FailedPrepareDynamicResources")
	}
	if s == nil || !keepsFailing(v, s) || f.Pod.ContainersReady || f.Pod.Phase == corev1.PodRunning &&
		len(f.Pod.Detail().Containers) == 0 {
		return false
	}
	f.Step, f.Said, f.Since = StepCreate, s.Example, s.First
	switch {
	case strings.HasPrefix(s.Reason, "FailedCreatePod"):
		f.Step = words.Either(aboutNetwork.MatchString(s.Example), StepNetwork, StepSandbox)
	case words.ContainsAny(s.Reason, "Mount", "Volume"):
		f.Step = StepMount
	case words.ContainsAny(s.Example, "pull", "Pull"): // it is between two tries
		f.Step = StepPull
	}
	return true
}

// keepsFailing tells a set-up that keeps failing from one that worked at a later try, and now waits for an image.
func keepsFailing(v *View, s *watch.Signal) bool {
	const burst = 20 // about as many as the kubelet sends before it slows down
	if s.Count < 2 || s.Count >= burst {
		return s.Count >= burst
	}
	return v.Age(s.Last) < time.Minute+3*s.Last.Sub(s.First)/time.Duration(s.Count-1)
}

func (f *PodFailure) unready(v *View) bool {
	p := f.Pod
	if p.Phase == corev1.PodRunning {
		f.Step, f.Since, f.Said = StepProbe, p.ReadySince, exampleOf(latestWarning(v, p, "Unhealthy"))
		return f.Said != ""
	}
	containers := p.Detail().Containers
	initRuns := slices.ContainsFunc(containers, func(c watch.Container) bool { return c.Waiting == "PodInitializing" })
	f.Step, f.Said = StepStart, words.Either(len(containers) == 0, "the kubelet has not reported on them", "")
	return !initRuns && v.Age(p.Created) > words.Either(len(containers) == 0, JoinPatience, startPatience)
}

type signalsByObject map[watch.Ref][]*watch.Signal

// podWarnings lists those about the pod, the latest last. An earlier pod may have had its name.
func podWarnings(v *View, p *watch.Pod) []*watch.Signal {
	all := Once(v, func(v *View) signalsByObject {
		index := signalsByObject{}
		for _, s := range v.Signals {
			index[s.Object] = append(index[s.Object], s)
		}
		return index
	})[p.Ref()]
	for len(all) > 0 && all[0].Last.Before(p.Created) {
		all = all[1:]
	}
	return all
}

// latestWarning returns the latest fresh one with any of the reasons. One that only says that a wait timed out comes last.
func latestWarning(v *View, p *watch.Pod, reasons ...string) (found *watch.Signal) {
	for _, s := range slices.Backward(podWarnings(v, p)) {
		if v.Age(s.Last) > eventFreshness || !slices.Contains(reasons, s.Reason) {
			continue
		}
		if !strings.HasPrefix(s.Example, "Unable to ") {
			return s
		}
		found = cmp.Or(found, s)
	}
	return found
}

func exampleOf(s *watch.Signal) string {
	if s == nil {
		return ""
	}
	return s.Example
}

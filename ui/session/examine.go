package session

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"

	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/contrast"
	"kubevitals/diagnose/facts"
	"kubevitals/watch"
	"kubevitals/watch/examine"
	"kubevitals/watch/nodelog"
	"kubevitals/watch/process"
	"kubevitals/watch/words"
)

// This file looks inside a node's machine, and inside those of healthy siblings to compare it with.

const (
	maxSiblings    = 2
	debugNamespace = "kube-system"
	// DefaultDebugImage needs only nsenter, since the script uses the machine's own tools.
	DefaultDebugImage = "busybox:1.37"
)

// NodesToExamine returns the node, and then the siblings that are examined with it.
func (s *Session) NodesToExamine(node string) []string {
	nodes := []string{node}
	d := s.Latest()
	v := d.View()
	if n := v.RegisteredNode(node); n != nil {
		for _, sibling := range contrast.Siblings(v, n) {
			if len(nodes) <= maxSiblings && d.Trouble(watch.NodeRef(sibling.Name)) == nil {
				nodes = append(nodes, sibling.Name)
			}
		}
	}
	return nodes
}

// examTargets returns, for each of the nodes, what the script tries to reach from it. Each tries the last node that is
// not itself, which is a healthy one wherever there is any.
func (s *Session) examTargets(ctx context.Context, nodes []string) map[string]examine.Targets {
	shared := s.conn.ExamTargets(ctx)
	d := s.Latest()
	all := map[string]examine.Targets{}
	for _, node := range nodes {
		targets := shared
		others := facts.Filter(nodes, func(other string) bool { return other != node })
		if len(others) > 0 {
			other := d.Node(others[len(others)-1])
			targets.Node = cmp.Or(other.LastKnown(), &watch.Node{}).Identity.Address
			if pod := reachablePod(other); pod != nil {
				targets.Pod = s.conn.PodAddress(ctx, pod.Ref())
			}
		}
		all[node] = targets
	}
	return all
}

// reachablePod picks a ready pod in the node's pod network. It prefers one of kube-system, which is least likely to
// be isolated by a policy.
func reachablePod(n *watch.NodeRecord) *watch.Pod {
	var picked *watch.Pod
	for _, p := range n.Pods {
		if p.Ready && !p.HostNetwork && (picked == nil || p.Namespace == "kube-system") {
			picked = p
		}
	}
	return picked
}

// A Terminal is lent to commands that may ask for a password. Keyboard is nil if nobody is there to type.
type Terminal struct {
	Keyboard io.Reader
	Screen   io.Writer
}

// ExamineOverSSH runs the script on the nodes with the context's logCommand, and adds what it finds to the diagnosis.
// It fails only if the first node cannot be examined. The notes say what else is missing.
func (s *Session) ExamineOverSSH(ctx context.Context, nodes []string, t Terminal) (notes []string, err error) {
	targets := s.examTargets(ctx, nodes)
	var prompting sync.Mutex
	return s.examine(nodes, func(node string) (string, error) {
		command, err := s.RemoteCommand(node, examine.ShellCommand(targets[node]))
		if err != nil {
			return "", err
		}
		if t.Keyboard != nil { // Two prompts at once could not be told apart.
			prompting.Lock()
			defer prompting.Unlock()
		}
		text, err := nodelog.RunRemote(ctx, command, t.Keyboard, t.Screen)
		return string(text), err
	})
}

// PlanDebugPods plans to run the script on the nodes through debug pods. Apply then adds what it finds to the
// diagnosis. An empty image or namespace stands for the default.
func (s *Session) PlanDebugPods(ctx context.Context, nodes []string, namespace, image string) (*apply.Plan, error) {
	pods := apply.DebugPods{
		Namespace: cmp.Or(namespace, debugNamespace),
		Image:     s.debugImage(image),
		Nodes:     nodes, Commands: map[string][]string{},
	}
	for node, targets := range s.examTargets(ctx, nodes) {
		pods.Commands[node] = examine.PodCommand(targets)
	}
	return s.Fixer.PlanDebugPods(ctx, pods)
}

func (s *Session) debugImage(chosen string) string {
	return cmp.Or(chosen, s.options.Settings.DebugImage(s.Name), DefaultDebugImage)
}

// finishDebugPods waits for the pods of a plan that has been applied, and says in the outcome what came of them.
func (s *Session) finishDebugPods(ctx context.Context, p *apply.Plan, outcome *apply.Outcome) {
	notes, err := s.examine(p.ExaminedNodes, func(node string) (string, error) {
		return s.Fixer.DebugOutput(ctx, p.DebugJobs[node])
	})
	outcome.Verified = err == nil
	outcome.Text = strings.Join(append([]string{"Examined " + p.ExaminedNodes[0]}, notes...), "; ")
	if err != nil {
		outcome.Text = "Not examined: " + words.Mask(err.Error())
	}
}

// examine calls run for all the nodes at once, and adds the exams to the history. run returns the script's output on
// one node. The first node is the one in question, and the others are its siblings.
func (s *Session) examine(nodes []string, run func(node string) (string, error)) (notes []string, err error) {
	results := make([]examine.Result, len(nodes))
	errs := make([]error, len(nodes))
	var running sync.WaitGroup
	for i, node := range nodes {
		running.Go(process.Guard(func() {
			began := s.conn.Now()
			text, runErr := run(node)
			results[i], errs[i] = examine.ReadRun(node, text, began, s.conn.Now())
			// A command that failed may still have printed an exam. If it did not, its own error says more.
			if errs[i] != nil && runErr != nil {
				errs[i] = runErr
			}
		}))
	}
	running.Wait()
	if errs[0] != nil {
		return nil, fmt.Errorf("cannot examine %s: %w", nodes[0], errs[0])
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	sick := results[0]
	for i := 1; i < len(nodes); i++ {
		if errs[i] != nil {
			notes = append(notes, fmt.Sprintf("%s was not compared: %v", nodes[i], errs[i]))
			continue
		}
		sick.Exam.Siblings = append(sick.Exam.Siblings, nodes[i])
		results[i].Exam.AsSibling = true
		s.observe(watch.Observation{At: s.conn.Now(), Exam: results[i].Exam})
	}
	s.observe(watch.Observation{At: s.conn.Now(), Exam: sick.Exam})
	if sick.Log != nil {
		s.observe(watch.Observation{At: s.conn.Now(), Log: sick.Log})
	}
	return notes, nil
}

package diagnose_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/watch/lab"
)

// printed is what a ticket would hold of these commands: each after a prompt, with its errors.
func printed(t *testing.T, p *lab.Plane, commands ...string) (ticket string) {
	dir := t.TempDir()
	script := ""
	for i, command := range commands {
		script += fmt.Sprintf("(%s) > %s/%d 2>&1 &\n", command, dir, i)
	}
	if err := p.RunShell(script + "wait"); err != nil {
		t.Fatal(err)
	}
	for i, command := range commands {
		output, err := os.ReadFile(filepath.Join(dir, fmt.Sprint(i)))
		if err != nil {
			t.Fatal(err)
		}
		ticket += fmt.Sprintf("me@box:~$ %s\n%s", command, output)
	}
	return ticket
}

// alarms lists the rule and object of each finding above info, once every patience has run out.
func alarms(t *testing.T, ticket string, onlyCauses bool) (all []string) {
	d, notes, err := judgeText(ticket, 7*time.Minute)
	if err != nil || len(notes) > 0 {
		t.Fatalf("%v %v, in:\n%s", err, notes, ticket)
	}
	for _, f := range d.Findings {
		if f.Severity != finding.Info && (f.Cause == "" || !onlyCauses) {
			all = append(all, f.Rule+" "+f.Object.String())
		}
	}
	slices.Sort(all)
	return all
}

// pasteOutput reads what the plane's own kubectl prints of the scenarios that stand still.
func pasteOutput(t *testing.T, p *lab.Plane) {
	const nodes = " nodes -l 'pool in (contradiction,quota,full,ports,typo,rollout,crash,pleg,kernel,zone)'"
	each := func(onNodes string, inNamespace ...string) string {
		commands := []string{onNodes}
		for _, namespace := range []string{"contradiction", "quota", "full", "ports", "typo", "rollout", "crash"} {
			for _, command := range inNamespace {
				commands = append(commands, command+" -n "+namespace)
			}
		}
		return printed(t, p, commands...)
	}
	want := alarms(t, each("kubectl get"+nodes+" -o yaml", "kubectl get ds,pods,events -o yaml"), true)
	if len(want) < 10 {
		t.Errorf("the YAML gives only %q", want)
	}
	described := alarms(t, each("kubectl describe"+nodes, "kubectl describe ds,pods"), true)
	if p.Version == lab.Old { // its describe has no host ports, and its controller desires no pod where one is taken
		want = slices.DeleteFunc(want, func(alarm string) bool { return alarm == "port-conflict ports/exporter" })
	}
	if !slices.Equal(described, want) {
		t.Errorf("describe gives\n%q, and the YAML\n%q", described, want)
	}

	// A table has no conditions, labels or resources.
	want = []string{
		"create-refused quota/agent", "daemon-pod-crashing crash/agent", "image-pull-failing rollout/agent",
		"node-not-ready pleg-1", "node-not-ready zone-1", "selector-conflict contradiction/agent",
	}
	for _, wide := range []string{"", " -o wide"} {
		got := alarms(t, each("kubectl get"+nodes+wide, "kubectl get ds,pods"+wide, "kubectl get events"+wide), false)
		if slices.ContainsFunc(want, func(alarm string) bool { return !slices.Contains(got, alarm) }) ||
			slices.ContainsFunc(got, func(alarm string) bool { return strings.HasSuffix(alarm, " zone-5") }) {
			t.Errorf("get%s gives\n%q, not\n%q", wide, got, want)
		}
	}

	if p.Version == lab.Old { // the only one that loops
		got := account(printed(t, p, "kubectl get pods -n logging --watch | head -n 80"))
		if !strings.HasPrefix(got, "critical selector-conflict logging/fluentd") || !strings.Contains(got, "hot-loop") {
			t.Errorf("a watch gives\n%s", got)
		}
	}
}

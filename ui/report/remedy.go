package report

import (
	"strings"

	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/watch/words"
)

// FixCommand is the command that applies an offer from a shell. clusterFlags are the flags that select the cluster.
func FixCommand(o finding.Offer, clusterFlags string) string {
	args := []string{"fix", strings.ToLower(o.Subject.Kind) + "/" + o.Subject.Name}
	if o.Subject.Namespace != "" {
		args = append(args, "-n", o.Subject.Namespace)
	}
	args = append(args, "--remedy", o.ID)
	return "kubevitals " + words.Command(args...) + " " + clusterFlags
}

// RemedyPrecondition says in brackets what a remedy needs. It is empty if the remedy's name makes that plain.
func RemedyPrecondition(id string) string {
	switch id {
	case fixes.OutOfService:
		return " (it needs Kubernetes 1.26, and a node that is not Ready)"
	case fixes.Restart:
		return " (it needs pods, and a rolling update that is not paused)"
	case fixes.PauseRollout:
		return " (it needs a rolling update that has pods left to replace)"
	case fixes.Canary:
		return " (it needs a paused rollout or a manifest, and two nodes with an old pod)"
	case fixes.ResumeRollout:
		return " (it needs a rollout that pause-rollout has paused)"
	}
	return ""
}

// remediesOf lists a finding's fixes. It offers none for trouble that is over.
func remediesOf(f *finding.Finding) []finding.Offer {
	if !f.Active() {
		return nil
	}
	return f.Fixes
}

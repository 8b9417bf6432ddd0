package report

import (
	"strings"

	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/watch/words"
)

// This file lays out what the dashboard and the reports both say.

// FixCommand applies an offer from a shell. The flags select the cluster.
func FixCommand(o finding.Offer, flags string) string {
	args := []string{"fix", strings.ToLower(o.Subject.Kind) + "/" + o.Subject.Name}
	if o.Subject.Namespace != "" {
		args = append(args, "-n", o.Subject.Namespace)
	}
	return "kubevitals " + words.Command(append(args, "--remedy", o.ID)...) + " " + flags
}

// RemedyPrecondition is an aside on what a remedy needs, where that is not plain from its name. It may be empty.
func RemedyPrecondition(id string) string {
	return map[string]string{
		fixes.OutOfService:  " (it needs Kubernetes 1.26, and a node that is not Ready)",
		fixes.Restart:       " (it needs pods, and a rolling update that is not paused)",
		fixes.PauseRollout:  " (it needs a rolling update that has pods left to replace)",
		fixes.ResumeRollout: " (it needs a rollout that pause-rollout has paused)",
	}[id]
}

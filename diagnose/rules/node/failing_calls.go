package node

import (
	"fmt"
	"strings"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

const (
	running     = "its kubelet is running, but "
	cannotReach = running + "cannot reach the API server"
)

// callsFailing starts a finding if a silent node's kubelet runs, and its own metrics show that its requests fail.
func callsFailing(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if !facts.CallsFail(v, n) {
		return nil
	}
	readings := facts.CallsWhileSilent(v, n)
	since, _ := facts.OutageOnset(v, n)
	f, last := rule.Found(finding.Critical, finding.Likely, since, ""), readings[len(readings)-1]
	if n.Readiness() == watch.Ready {
		f.Severity = finding.Warning
	}
	f.Saw(v.Verdict(n).At, "its kubelet answers the API server")
	status, count := facts.CommonestFailure(readings)
	switch {
	case count > 0:
		f.Saw(last.At, "its metrics count %s that %s", words.Count(count, "new request"),
			words.Either(status == watch.NoStatus, "got no answer", "got "+status))
	default:
		f.Saw(last.At, "it withheld its metrics after %.0fs, since it could not ask the API server whether we may read them",
			last.Waited)
		// A refusal comes at once, and so does a firewall's rejection. Only lost packets take that long.
		status = words.Either(last.Waited >= 10, watch.NoStatus, "")
	}
	describeFailure(v, f.Like(words.Either(status == watch.NoStatus || status == "", "no answer", "status "+status)), n,
		status)
	return f.Offer(fixes.OfferCordon(v, n))
}

func describeFailure(v *facts.View, f *rule.Candidate, n *watch.NodeRecord, status string) {
	route := shell.On(v, n.Name, "sudo", "grep", "-rhs", "server:", "/etc/kubernetes", "/var/lib/kubelet/kubeconfig")
	certificate := shell.On(v, n.Name, "sudo", "openssl", "x509", "-noout", "-subject", "-dates", "-in",
		"/var/lib/kubelet/pki/kubelet-client-current.pem")
	switch {
	case status == watch.NoStatus:
		f.Summary = cannotReach
		f.Advise("Check the firewall, route, DNS and load balancer between it and the address that it calls", route).
			Advise("If many nodes fail this way, the API server itself may be too slow for them",
				shell.Health(v))
	case status == "":
		f.Summary = running + "its calls to the API server fail at once: its credentials or its connections are refused"
		f.Advise("See whether its certificate has expired", certificate).
			Advise("If not, try the address that it calls, from the machine", route)
	case status == "401":
		f.Summary = running + "the API server refuses its credentials (401)"
		f.Advise("See whether its certificate has expired, or is from another authority", certificate)
	case status == "429", strings.HasPrefix(status, "5"):
		f.Summary = fmt.Sprintf("%sthe API server fails its requests (%s)", running, status)
		f.Advise("Check the API server and etcd, then any webhook on Leases or Nodes",
			shell.Health(v))
	default:
		f.Summary = fmt.Sprintf("%sthe API server refuses its requests (%s)", running, status)
		f.Advise("Its certificate must be for system:node:"+n.Name, certificate).
			Advise("If it is, look for a webhook or a policy on Leases or Nodes",
				v.Server.Command("get",
					"validatingwebhookconfigurations"+words.Either(shell.Since(v, 30), ",validatingadmissionpolicies", "")))
	}
	f.Advise("Its log has the error", shell.ReadLog(v, n.Name))
}

package node

import (
	"cmp"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "certificate-pending", Object: watch.KindNode,
		Holds: "a kubelet's signing request has waited a minute for approval, or it logs that its certificate has expired",
		Do: "Check that the request really comes from that machine, then approve it yourself. " +
			"kubevitals never approves one.",
		Causes: effect.MachineFailure | effect.CallsFail, Standing: true,
		Settle: "the node comes back once the request is approved",
		Many:   "%d kubelets are waiting for a certificate",
		Judge:  certificatePending,
	})
}

func certificatePending(v *facts.View) (findings []*rule.Candidate) {
	names := map[string]bool{}
	for _, csr := range v.CSRs {
		names[csr.Node] = true
	}
	for _, n := range v.Nodes {
		if n.Log != nil {
			names[n.Name] = true
		}
	}
	for name := range names {
		if f := awaitsCertificate(v, cmp.Or(v.Node(name), &watch.NodeRecord{Name: name})); f != nil {
			f.Object, f.Nodes = watch.NodeRef(name), []string{name}
			findings = append(findings, f)
		}
	}
	return findings
}

func awaitsCertificate(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	requests, expired := facts.SigningRequests(v, n.Name), facts.LogFact(v, n, watch.BadCertificate)
	if len(requests) == 0 || v.Age(requests[0].Created) < time.Minute {
		if expired == nil {
			return nil
		}
		return rule.Found(finding.Critical, finding.Likely, expired.First,
			"a certificate that its kubelet needs has expired").Cites(expired).
			Was("a certificate that its kubelet needs had expired").
			Advise("Look for its signing request, and check the machine's clock", v.Server.Command("get", "csr"))
	}
	// Only the newest request is of use, and the client certificate matters more.
	r := requests[len(requests)-1]
	for _, other := range requests {
		if !other.Serving {
			r = other
		}
	}
	f := rule.Found(finding.Warning, finding.Certain, requests[0].Created,
		"its client certificate has awaited approval for %s", v.Ago(requests[0].Created))
	f.Acted, f.Shows = r.Created, words.Either(r.Serving, 0, effect.Unapproved)
	switch {
	case r.Serving && n.Node == nil:
		return nil // left behind by a node that is gone
	case r.Serving:
		f.Summary, f.Incidental = "its serving certificate is not approved, so logs and exec fail", true
		f.Like("logs and exec fail")
	case facts.IsDown(v, n):
		f.Summary, f.Severity, f.Confidence = f.Summary+", so its kubelet cannot log in", finding.Critical, finding.Likely
	}
	if expired != nil {
		f.Cites(expired).Acted = r.Created
	}
	return f.Saw(r.Created, "request %s, for system:node:%s, is Pending", r.Name, n.Name).
		Advise("Check who sent it", v.Server.Command("describe", "csr", r.Name)).
		Advise("Approve it only if that machine did", v.Server.Command("certificate", "approve", r.Name))
}

package diagnose

import (
	"cmp"
	"slices"
	"time"

	"kubevitals/watch"
)

func init() {
	register(Rule{
		Name: "certificate-pending", Object: watch.KindNode,
		Holds:    "a kubelet's signing request has waited a minute for approval, or it logs that its certificate has expired",
		Do:       "Check that the request really comes from that machine, then approve it yourself. kubevitals never approves one.",
		explains: slices.Concat(nodeSymptoms, []string{"api-connection-lost"}),
		many:     "%d kubelets are waiting for a certificate",
		run:      certificatePending,
	})
}

func certificatePending(v *view) (findings []*Finding) {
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
		if f := v.awaitsCertificate(cmp.Or(v.Node(name), &watch.NodeRecord{Name: name})); f != nil {
			f.Object, f.Nodes = watch.NodeRef(name), []string{name}
			findings = append(findings, f)
		}
	}
	return findings
}

func (v *view) awaitsCertificate(n *watch.NodeRecord) *Finding {
	requests, expired := v.requests(n.Name), v.fact(n, watch.BadCertificate)
	if len(requests) == 0 || v.age(requests[0].Created) < time.Minute {
		if expired == nil {
			return nil
		}
		return found(Critical, Likely, expired.First, "a certificate that its kubelet needs has expired").cites(expired).
			advise("Look for its signing request, and check the machine's clock", v.Server.Command("get", "csr"))
	}
	// Only the newest request is of use, and the client certificate matters more.
	r := requests[len(requests)-1]
	for _, other := range requests {
		if !other.Serving {
			r = other
		}
	}
	f := found(Warning, Certain, requests[0].Created, "its client certificate has awaited approval for %s", v.ago(requests[0].Created))
	switch {
	case r.Serving && n.Node == nil:
		return nil // left behind by a node that is gone
	case r.Serving:
		f.Summary, f.incidental = "its serving certificate is not approved, so logs and exec fail", true
		f.like("logs and exec fail")
	case v.down(n):
		f.Summary, f.Severity, f.Confidence = f.Summary+", so its kubelet cannot log in", Critical, Likely
	}
	if expired != nil {
		f.cites(expired)
	}
	return f.saw(r.Created, "request %s, for system:node:%s, is Pending", r.Name, n.Name).
		advise("Check who sent it", v.Server.Command("describe", "csr", r.Name)).
		advise("Approve it only if that machine did", v.Server.Command("certificate", "approve", r.Name))
}

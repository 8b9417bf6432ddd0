package source

import (
	"crypto/x509"
	"encoding/pem"
	"slices"
	"strings"

	certificatesv1 "k8s.io/api/certificates/v1"

	"kubevitals/watch"
)

func init() {
	register(Source{
		Name: watch.CSRs, Kind: "CertificateSigningRequest", Resource: "certificatesigningrequests", Slow: true,
		Versions:  []string{"certificates.k8s.io/v1", "certificates.k8s.io/v1beta1"},
		Telltales: []string{"spec.usages"},
		reader: protobuf(func(r *certificatesv1.CertificateSigningRequest) watch.Observation {
			return watch.Observation{CSR: csr(r)}
		}),
	})
}

func csr(r *certificatesv1.CertificateSigningRequest) *watch.CSR {
	out := &watch.CSR{
		Name: r.Name, Created: r.CreationTimestamp.UTC(), Pending: len(r.Status.Conditions) == 0,
		Serving: slices.Contains(r.Spec.Usages, certificatesv1.UsageServerAuth),
	}
	// A node with no valid certificate asks as a bootstrap user: its name is only in the request.
	if block, _ := pem.Decode(r.Spec.Request); block != nil {
		if request, err := x509.ParseCertificateRequest(block.Bytes); err == nil {
			if name, ok := strings.CutPrefix(request.Subject.CommonName, "system:node:"); ok {
				out.Node = name
			}
		}
	}
	return out
}

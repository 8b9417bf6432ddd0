package source

import (
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"testing"

	certificatesv1 "k8s.io/api/certificates/v1"
)

func TestARequestsNodeIsReadFromTheRequestItself(t *testing.T) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	for subject, want := range map[string]string{"system:node:n1": "n1", "alice": ""} {
		der, err := x509.CreateCertificateRequest(nil, &x509.CertificateRequest{Subject: pkix.Name{CommonName: subject}}, key)
		if err != nil {
			t.Fatal(err)
		}
		got := csr(&certificatesv1.CertificateSigningRequest{Spec: certificatesv1.CertificateSigningRequestSpec{
			Username: "system:bootstrap:abcdef",
			Request:  pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}),
		}})
		if got.Node != want || !got.Pending {
			t.Errorf("a request for %s gives %+v", subject, got)
		}
	}
}

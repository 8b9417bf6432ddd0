//go:build linux

package vm

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"kubevitals/watch/lab"
)

// An authority signs the client certificates of kubelets, and the certificate with which the API server calls them.
type authority struct {
	t           lab.T
	key         ed25519.PrivateKey
	certificate *x509.Certificate
}

func newAuthority(t lab.T) *authority {
	_, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	certificate, err := cert.NewSelfSignedCACert(cert.Config{
		CommonName: "clients", NotBefore: time.Now().Add(-48 * time.Hour),
	}, key)
	must(t, err)
	return &authority{t, key, certificate}
}

func (a *authority) pem() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: a.certificate.Raw})
}

// issue returns a certificate and its key, in one PEM text.
func (a *authority) issue(user, group string, lifetime time.Duration) []byte {
	public, private, err := ed25519.GenerateKey(nil)
	must(a.t, err)
	certificate, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject:   pkix.Name{CommonName: user, Organization: []string{group}},
		NotBefore: a.certificate.NotBefore, NotAfter: time.Now().Add(lifetime),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, a.certificate, public, a.key)
	must(a.t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(a.t, err)
	return append(pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: keyutil.PrivateKeyBlockType, Bytes: key})...)
}

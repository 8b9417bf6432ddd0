package transport

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"time"

	"k8s.io/client-go/util/cert"
)

// Explain puts a failure into an operator's words, with the next step.
func (c *Client) Explain(err error) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.base == nil {
		return err.Error()
	}
	host := c.base.Host
	_, quiet := errors.AsType[Silence](err)
	_, unresolved := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, network := errors.AsType[*net.OpError](err)
	status := StatusCode(err)
	switch {
	case status == http.StatusUnauthorized, strings.Contains(err.Error(), "tls: expired certificate"):
		if what, at := c.credentialExpiry(); !at.IsZero() && at.Before(c.clock.now()) {
			return fmt.Sprintf("your %s expired at %s; log in again or renew it in the kubeconfig", what,
				at.UTC().Format(time.RFC3339))
		}
		return "the server rejects your credentials (401), which may have expired; " +
			"log in again or renew them in the kubeconfig"
	case status == http.StatusTooManyRequests:
		return "the API server is overloaded (429); waiting for it"
	case status >= 500:
		return fmt.Sprintf("the API server answers %v; check it and etcd", err)
	case quiet:
		return fmt.Sprintf("%v from %s; check the link, the API server and etcd", err, host)
	case errors.Is(err, syscall.ECONNREFUSED):
		return fmt.Sprintf("connection refused by %s; check that the API server, or your tunnel, is running", host)
	case unresolved:
		return fmt.Sprintf("cannot resolve %s; check your VPN or DNS", c.base.Hostname())
	case untrusted:
		return fmt.Sprintf("%v; check the kubeconfig's certificate authority and the clocks", err)
	case network, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Sprintf("no connection to %s (%v); check the link and the API server", host, err)
	}
	return err.Error()
}

// credentialExpiry reads the end date of the credentials in use. The caller holds mu.
func (c *Client) credentialExpiry() (what string, at time.Time) {
	pem := c.config.CertData
	if len(pem) == 0 && c.config.CertFile != "" {
		pem, _ = os.ReadFile(c.config.CertFile)
	}
	if certs, _ := cert.ParseCertsPEM(pem); len(certs) > 0 {
		return "client certificate", certs[0].NotAfter
	}
	if at := tokenExpiry(c.config.BearerToken); !at.IsZero() {
		return "token", at
	}
	return "", time.Time{}
}

// tokenExpiry returns when a JSON Web Token expires, or the zero time for any other token.
func tokenExpiry(token string) time.Time {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return time.Time{}
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil {
		return time.Time{}
	}
	var claims struct{ Exp int64 }
	if err := json.Unmarshal(payload, &claims); err != nil || claims.Exp <= 0 {
		return time.Time{}
	}
	return time.Unix(claims.Exp, 0)
}

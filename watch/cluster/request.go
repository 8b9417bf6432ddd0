package cluster

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"syscall"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/cert"

	"kubevitals/internal/words"
	"kubevitals/watch"
	"kubevitals/watch/internal/slim"
)

const (
	acceptProtobuf = runtime.ContentTypeProtobuf + ", " + runtime.ContentTypeJSON
	acceptAnything = runtime.ContentTypeJSON + ", */*"
)

// A refusal is an answer other than 200.
type refusal struct {
	code       int
	message    string
	retryAfter time.Duration
}

func (r *refusal) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%d %s: %s", r.code, http.StatusText(r.code), r.message), ": ")
}

// code is the status that err carries, or 0.
func code(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.code
	}
	return 0
}

// get returns the response if it is a 200. The caller closes its body.
func (c *Conn) get(ctx context.Context, path string, query url.Values, accept string) (*http.Response, error) {
	return c.getWith(ctx, path, query, accept, nil)
}

func (c *Conn) getWith(ctx context.Context, path string, query url.Values, accept string, header http.Header) (*http.Response, error) {
	c.mu.Lock()
	base := c.base
	c.mu.Unlock()
	if base == nil {
		return nil, errors.New("not connected yet")
	}
	u := *base
	u.Path, u.RawQuery = u.Path+path, query.Encode()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, err
	}
	maps.Copy(req.Header, header)
	req.Header.Set("Accept", accept)
	resp, err := roundTripper{c}.RoundTrip(req)
	if err != nil {
		return nil, causeOr(ctx, err)
	}
	if path == "/version" {
		c.clock.adjust(resp.Header.Get("Date"))
	}
	if resp.StatusCode == http.StatusOK || resp.StatusCode == http.StatusPartialContent {
		return resp, nil
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10))
	r := &refusal{code: resp.StatusCode, message: words.Clip(strings.TrimSpace(statusOf(body).Message), 300)}
	r.retryAfter, _ = time.ParseDuration(resp.Header.Get("Retry-After") + "s")
	return nil, r
}

// statusOf reads an error's body, which may be a Status in either encoding or plain text.
func statusOf(body []byte) (status metav1.Status) {
	if raw, err := unwrap(body); err == nil && status.Unmarshal(raw) == nil {
		return status
	}
	if json.Unmarshal(body, &status) != nil {
		status.Message = string(body)
	}
	return status
}

// fetch returns a body of at most limit bytes, within the time given.
func (c *Conn) fetch(ctx context.Context, path string, query url.Values, limit int64, within time.Duration) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, within, silence(within))
	defer cancel()
	resp, err := c.get(ctx, path, query, acceptAnything)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, limit))
	return body, causeOr(ctx, err)
}

// silence is the error of a request that got no answer in that time.
type silence time.Duration

func (s silence) Error() string { return "no answer in " + words.Duration(time.Duration(s)) }

// causeOr prefers the reason for which we ourselves cancelled a request.
func causeOr(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// explain puts a failure into an operator's words, with the next step.
func (c *Conn) explain(err error) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.base == nil {
		return err.Error()
	}
	host := c.base.Host
	_, quiet := errors.AsType[silence](err)
	_, unresolved := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, network := errors.AsType[*net.OpError](err)
	switch status := code(err); {
	case status == http.StatusUnauthorized, strings.Contains(err.Error(), "tls: expired certificate"):
		if what, at := c.expiry(); !at.IsZero() && at.Before(c.clock.now()) {
			return fmt.Sprintf("your %s expired at %s; log in again or renew it in the kubeconfig", what, at.UTC().Format(time.RFC3339))
		}
		return "the server rejects your credentials (401), which may have expired; log in again or renew them in the kubeconfig"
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

// expiry reads the end date of the credentials in use. The caller holds mu.
func (c *Conn) expiry() (what string, at time.Time) {
	pem := c.config.CertData
	if len(pem) == 0 && c.config.CertFile != "" {
		pem, _ = os.ReadFile(c.config.CertFile)
	}
	if certs, _ := cert.ParseCertsPEM(pem); len(certs) > 0 {
		return "client certificate", certs[0].NotAfter
	}
	if parts := strings.Split(c.config.BearerToken, "."); len(parts) == 3 {
		var claims struct{ Exp int64 }
		if payload, err := base64.RawURLEncoding.DecodeString(parts[1]); err == nil && json.Unmarshal(payload, &claims) == nil && claims.Exp > 0 {
			return "token", time.Unix(claims.Exp, 0)
		}
	}
	return "", time.Time{}
}

// Names lists nodes, namespaces or DaemonSets for shell completion, which has no use for errors.
func (c *Conn) Names(ctx context.Context, s watch.Stream) (names []watch.Ref) {
	path := "/api/v1/" + string(s)
	if s == watch.DaemonSets {
		path = "/apis/apps/v1/" + string(s)
	}
	if c.login(ctx, func(string) {}) != nil {
		return nil
	}
	resp, err := c.get(ctx, path, url.Values{"resourceVersion": {"0"}}, acceptProtobuf)
	if err != nil {
		return nil
	}
	defer resp.Body.Close()
	_, _ = newReader(s, resp.Header.Get("Content-Type"), resp.Body, 64<<10).list(func(obj slim.Object) error {
		names = append(names, watch.Ref{Namespace: obj.GetNamespace(), Name: obj.GetName()})
		return nil
	})
	return names
}

package prom

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"kubevitals/watch/cluster/transport"
	"kubevitals/watch/words"
)

// answerLimit is how long we wait for an answer.
const answerLimit = queryLimit + 5*time.Second

// A route is the way to a metrics server. It is the Client of Prometheus's own package, which sends each request
// through get. No route follows a redirect.
type route struct {
	prefix string
	get    func(ctx context.Context, path string, query url.Values) (*http.Response, error)
}

// URL returns the path of an endpoint.
func (r route) URL(endpoint string, _ map[string]string) *url.URL {
	return &url.URL{Path: path.Join("/", r.prefix, endpoint)}
}

// Do sends a request. The package tries a POST first, and a GET if that is not allowed. We allow none, since through
// the API server it would take the right to write.
func (r route) Do(ctx context.Context, req *http.Request) (*http.Response, []byte, error) {
	if req.Method != http.MethodGet {
		return &http.Response{StatusCode: http.StatusMethodNotAllowed}, nil, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, answerLimit, transport.Silence(answerLimit))
	defer cancel()
	resp, err := r.get(ctx, req.URL.Path, req.URL.Query())
	if refusal, ok := errors.AsType[*transport.Refusal](err); ok && refusal.Plain {
		return &http.Response{StatusCode: refusal.Code}, refusal.Page, nil // This is the server's own answer.
	}
	if err != nil {
		return nil, nil, transport.CauseOr(ctx, err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes+1))
	if len(body) > maxAnswerBytes {
		return nil, nil, fmt.Errorf("its answer is over the limit of %s", words.Bytes(maxAnswerBytes))
	}
	return resp, body, transport.CauseOr(ctx, err)
}

// throughAPIServer returns the route to a Service. The API server passes none of the user's credentials on.
func throughAPIServer(client *transport.Client, s service) route {
	return route{
		prefix: fmt.Sprintf("/api/v1/namespaces/%s/services/%s:%s/proxy/%s", s.namespace, s.name, s.port, s.path),
		get: func(ctx context.Context, path string, query url.Values) (*http.Response, error) {
			return client.GetWith(ctx, path, query, transport.AcceptJSON, client.AcceptGzip())
		},
	}
}

// direct returns the route to the setting's URL. It has only the setting's own token, and none of the cluster's.
func direct(setting Setting) (route, error) {
	base, err := url.Parse(setting.URL)
	if err != nil {
		return route{}, err
	}
	config := &rest.Config{Host: setting.URL, BearerTokenFile: setting.TokenFile, UserAgent: "kubevitals"}
	config.CAFile = setting.CAFile
	roundTripper, err := rest.TransportFor(config)
	if err != nil {
		return route{}, err
	}
	return route{
		prefix: strings.TrimSuffix(base.Path, "/"),
		get: func(ctx context.Context, path string, query url.Values) (*http.Response, error) {
			address := url.URL{Scheme: base.Scheme, Host: base.Host, Path: path, RawQuery: query.Encode()}
			req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
			if err != nil {
				return nil, err
			}
			return roundTripper.RoundTrip(req)
		},
	}, nil
}

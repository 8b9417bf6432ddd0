package prom

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch"
	"kubevitals/watch/cluster/transport"
)

var errNoService = absent("no Service has the labels of Prometheus, Thanos or VictoriaMetrics; " +
	"the settings can name one")

// maxTried bounds the Services that are asked whether they know this cluster.
const maxTried = 4

// A service is where the API server's proxy finds a metrics server.
type service struct {
	namespace, name, port, path string
	// rank is lower for a kind of server that is more likely to hold all of the cluster's series.
	rank int
}

func (s service) String() string { return s.namespace + "/" + s.name + ":" + s.port }

// serverNames are the values of the usual labels on such a Service, the best first. A query layer sees every shard and
// replica, and often a longer past.
var serverNames = []string{
	"thanos-query", "thanos", "vmselect", "vmsingle", "victoria-metrics-single", "victoria-metrics-cluster",
	"prometheus", "kube-prometheus-stack-prometheus",
}

// Connect returns the server that the setting names or, if it names none, the best of those in the cluster.
func Connect(ctx context.Context, client *transport.Client, setting Setting, s *watch.Snapshot) (*Server, error) {
	switch {
	case setting.Off:
		return nil, absent("it is turned off in the settings")
	case setting.URL != "":
		r, err := direct(setting)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", setting.URL, err)
		}
		return identify(ctx, setting.URL, r, setting.Labels, s)
	case setting.Service != "":
		return tryServices(ctx, client, []service{setting.service()}, setting.Labels, s)
	case s.Server.OpenShift:
		return nil, absent("OpenShift's needs a token; give the url of the route thanos-querier, " +
			"and a tokenFile, in the settings")
	}
	services, err := discover(ctx, client)
	if err != nil {
		return nil, err
	}
	return tryServices(ctx, client, services[:min(len(services), maxTried)], setting.Labels, s)
}

// tryServices returns the first server that has all the series we use, or else the first that has any.
func tryServices(
	ctx context.Context, client *transport.Client, services []service, labels map[string]string, s *watch.Snapshot,
) (*Server, error) {
	var partial *Server
	var firstErr error
	for _, candidate := range services {
		server, err := identify(ctx, candidate.String(), throughAPIServer(client, candidate), labels, s)
		switch {
		case transport.StatusCode(err) == http.StatusForbidden:
			firstErr = cmp.Or(firstErr, forbidden(candidate.String()+" needs get on services/proxy"))
		case transport.StatusCode(err) >= http.StatusInternalServerError || errors.As(err, new(transport.Silence)):
			firstErr = cmp.Or(firstErr, fmt.Errorf("%w; if a NetworkPolicy or a firewall keeps the API server from it, "+
				"run kubectl port-forward, and give its url in the settings", err))
		case err != nil:
			firstErr = cmp.Or(firstErr, err)
		case server.HasObjects && server.HasMachines:
			return server, nil
		default:
			partial = cmp.Or(partial, server)
		}
	}
	if partial != nil {
		return partial, nil
	}
	return nil, firstErr
}

// discover lists the Services that look like a metrics server, the best first.
func discover(ctx context.Context, client *transport.Client) ([]service, error) {
	found, err := discoverAt(ctx, client, "/api/v1/services")
	// The right may have been given only in the monitoring stack's own namespace.
	for _, namespace := range []string{"monitoring", "prometheus", "observability"} {
		if StateAfter(err) == watch.Forbidden {
			found, err = discoverAt(ctx, client, "/api/v1/namespaces/"+namespace+"/services")
		}
	}
	return found, err
}

// discoverAt is discover for the Services at one path of the API.
func discoverAt(ctx context.Context, client *transport.Client, path string) ([]service, error) {
	const maxBytes, limit = 1 << 20, 10 * time.Second
	names := strings.Join(serverNames, ",")
	var found []service
	for _, selector := range []string{
		"app.kubernetes.io/name in (" + names + ")", "app in (" + names + ")", "operated-prometheus=true",
	} {
		query := url.Values{"labelSelector": {selector}, "resourceVersion": {"0"}}
		body, err := client.Fetch(ctx, path, query, maxBytes, limit)
		if transport.StatusCode(err) == http.StatusForbidden {
			return nil, forbidden("finding it needs list on services, or a service in the settings")
		}
		if transport.StatusCode(err) == http.StatusNotFound {
			return nil, errNoService
		}
		var list corev1.ServiceList
		if err := cmp.Or(err, json.Unmarshal(body, &list)); err != nil {
			return nil, fmt.Errorf("cannot list the Services: %w", err)
		}
		for i := range list.Items {
			if s, serves := queryService(&list.Items[i]); serves && !slices.Contains(found, s) {
				found = append(found, s)
			}
		}
	}
	if len(found) == 0 {
		return nil, errNoService
	}
	slices.SortStableFunc(found, func(a, b service) int { return a.rank - b.rank })
	return found, nil
}

// queryService returns where a Service answers queries. It is false for the other parts of a stack, which share its
// name.
func queryService(s *corev1.Service) (found service, serves bool) {
	name := cmp.Or(s.Labels["app.kubernetes.io/name"], s.Labels["app"])
	component := cmp.Or(s.Labels["app.kubernetes.io/component"], s.Labels["component"], s.Labels["app"])
	found = service{namespace: s.Namespace, name: s.Name, rank: slices.Index(serverNames, name)}
	if found.rank < 0 {
		found.rank = len(serverNames)
	}
	switch {
	case s.Spec.Type == corev1.ServiceTypeExternalName:
		return service{}, false
	case name == "thanos" && component != "query":
		return service{}, false
	case name == "victoria-metrics-cluster" && component != "vmselect":
		return service{}, false
	case slices.Contains([]string{"alertmanager", "pushgateway", "node-exporter", "kube-state-metrics"}, component):
		return service{}, false
	case name == "vmselect" || component == "vmselect":
		found.path = "select/0/prometheus"
	}
	for _, port := range s.Spec.Ports {
		isWeb := slices.Contains([]string{"web", "http-web", "http"}, port.Name) || port.Port == 9090
		if isWeb || len(s.Spec.Ports) == 1 {
			found.port = strconv.Itoa(int(port.Port))
			return found, true
		}
	}
	return service{}, false
}

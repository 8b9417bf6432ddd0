package cluster

import (
	"context"
	"net/url"

	"kubevitals/watch"
	"kubevitals/watch/internal/slim"
)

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

package listwatch

import (
	"context"
	"net/url"

	"kubevitals/watch"
	"kubevitals/watch/cluster/transport"
	"kubevitals/watch/source"
)

// Names lists a source's objects for shell completion, which has no use for errors.
func Names(ctx context.Context, c *transport.Client, s *source.Source) (names []watch.Ref) {
	if c.Login(ctx, func(string) {}) != nil {
		return nil
	}
	resp, err := c.Get(ctx, s.Path(s.Versions[0], s.Namespace), url.Values{"resourceVersion": {"0"}}, acceptHeader(s))
	if err != nil {
		return nil
	}
	defer resp.Body.Close()
	_, _ = newReplyReader(s, resp.Header.Get("Content-Type"), resp.Body, 64<<10).list(func(obj source.Object) error {
		names = append(names, watch.Ref{Namespace: obj.GetNamespace(), Name: obj.GetName()})
		return nil
	})
	return names
}

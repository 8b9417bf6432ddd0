package listwatch

import (
	"cmp"
	"context"
	"net/url"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/watch"
	"kubevitals/watch/cluster/transport"
	"kubevitals/watch/source"
)

const (
	// stallLimit ends a list that has sent nothing for that long.
	stallLimit = time.Minute
	pageSize   = 1000
)

func (s *stream) list(link context.Context, path string, relist bool) (string, error) {
	selectors := s.ListSelectors
	if selectors == nil {
		selectors = []string{s.Selector()}
	}
	s.send(link, s, watch.Observation{ListStart: s.Name}, "")
	var first string
	var limited bool
	for _, selector := range selectors {
		query := url.Values{"limit": {strconv.Itoa(pageSize)}, "fieldSelector": {selector}}
		if s.LabelSelector != "" {
			query.Set("labelSelector", s.LabelSelector)
		}
		if !relist {
			// From the server's cache where it has one, which ignores the limit. A
			// relist cannot, since another replica's cache might take us back in time.
			query.Set("resourceVersion", "0")
		}
		for count := 0; ; {
			meta, err := s.page(link, path, query, func(obj source.Object) error {
				if count++; s.ListLimit == 0 || count <= s.ListLimit {
					s.send(link, s, s.observe(obj, watch.Listed), "")
				}
				return nil
			})
			if err != nil {
				return "", err
			}
			first = cmp.Or(first, meta.ResourceVersion)
			full := s.ListLimit > 0 && count >= s.ListLimit
			limited = limited || full
			if meta.Continue == "" || full {
				break
			}
			query.Del("resourceVersion")
			query.Set("continue", meta.Continue)
		}
	}
	s.mu.Lock()
	s.limited = limited
	s.mu.Unlock()
	s.send(link, s, watch.Observation{ListEnd: s.Name}, first)
	return first, nil
}

// page hands on one reply's objects as they arrive.
func (s *stream) page(
	link context.Context, path string, query url.Values, each func(source.Object) error,
) (metav1.ListMeta, error) {
	ctx, cancel := context.WithCancelCause(link)
	defer cancel(nil)
	stalled := s.client.AfterClear(stallLimit, func() { cancel(transport.Silence(stallLimit)) })
	defer stalled.Stop()
	resp, err := s.client.GetWith(ctx, path, query, accept(s.Source), s.client.AcceptGzip())
	if err != nil {
		return metav1.ListMeta{}, err
	}
	defer resp.Body.Close()
	body := transport.Meter{Body: resp.Body, Moved: func(int) { stalled.Reset() }}
	meta, err := newReader(s.Source, resp.Header.Get("Content-Type"), body, 64<<10).list(each)
	return meta, transport.CauseOr(ctx, err)
}

// sample reads a few objects past every cache.
func (s *stream) sample(link context.Context, path string, limit int, each func(source.Object)) (metav1.ListMeta,
	error) {
	ctx, cancel := s.client.Within(link, probeLimit)
	defer cancel()
	resp, err := s.client.Get(ctx, path, url.Values{"limit": {strconv.Itoa(limit)}}, accept(s.Source))
	if err != nil {
		return metav1.ListMeta{}, err
	}
	defer resp.Body.Close()
	meta, err := newReader(s.Source, resp.Header.Get("Content-Type"), resp.Body,
		4<<10).list(func(obj source.Object) error {
		each(obj)
		return nil
	})
	return meta, transport.CauseOr(ctx, err)
}

package monitor

import (
	"bytes"
	"io"
	"maps"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/klauspost/compress/snappy"
	"google.golang.org/protobuf/encoding/protowire"

	"kubevitals/watch"
)

// Labels are those of a series. The name is among them, as __name__.
type Labels map[string]string

// with returns a copy that also has the pairs of names and values.
func (l Labels) with(pairs ...string) Labels {
	all := Labels{}
	maps.Copy(all, l)
	for pair := range slices.Chunk(pairs, 2) {
		all[pair[0]] = pair[1]
	}
	return all
}

// A Series gives a value for each moment. It is not there at a moment for which Value returns false.
type Series struct {
	Labels Labels
	Value  func(time.Time) (float64, bool)
}

// staleMarker is the value with which Prometheus notes that a scrape no longer had a series.
const staleMarker = 0x7ff0000000000002

// Backfill writes what scraping the series would have stored within the span. The server must have nothing later yet.
func (p *Prometheus) Backfill(span watch.Span, all []Series) {
	p.t.Helper()
	// The server takes no sample that is an hour older than its newest, so time goes on in slices.
	const slice, seriesPerRequest = 30 * time.Minute, 2000
	wasThere := make([]bool, len(all))
	for from := span.From; !from.After(span.To); from = from.Add(slice) {
		var request []byte
		for i, series := range all {
			var samples []byte
			for at := from; at.Before(from.Add(slice)) && !at.After(span.To); at = at.Add(Interval) {
				value, isThere := series.Value(at)
				if isThere {
					samples = appendSample(samples, math.Float64bits(value), at)
				} else if wasThere[i] {
					samples = appendSample(samples, staleMarker, at)
				}
				wasThere[i] = isThere
			}
			if samples != nil {
				request = appendField(request, 1, append(encodeLabels(series.Labels), samples...))
			}
			if (i+1)%seriesPerRequest == 0 || i+1 == len(all) {
				p.write(request)
				request = request[:0]
			}
		}
	}
}

// A request to write has series in field 1. A series has labels in field 1 and samples in field 2.

func appendField(message []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), value)
}

func encodeLabels(labels Labels) []byte {
	var encoded []byte
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if labels[name] != "" {
			encoded = appendField(encoded, 1, appendField(appendField(nil, 1, []byte(name)), 2, []byte(labels[name])))
		}
	}
	return encoded
}

func appendSample(series []byte, bits uint64, at time.Time) []byte {
	sample := make([]byte, 0, 20)
	sample = protowire.AppendFixed64(protowire.AppendTag(sample, 1, protowire.Fixed64Type), bits)
	sample = protowire.AppendVarint(protowire.AppendTag(sample, 2, protowire.VarintType), uint64(at.UnixMilli()))
	return appendField(series, 2, sample)
}

func (p *Prometheus) write(request []byte) {
	p.t.Helper()
	body := bytes.NewReader(snappy.Encode(nil, request))
	resp, err := client.Post(p.URL()+"/api/v1/write", "application/x-protobuf", body)
	p.must(err)
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusNoContent {
		why, _ := io.ReadAll(resp.Body)
		p.t.Fatalf("Prometheus refuses the samples: %s: %s", resp.Status, why)
	}
}

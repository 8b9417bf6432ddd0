// Package series picks a few counters out of a large Prometheus text page.
package series

import (
	"bufio"
	"bytes"
	"io"
	"math"
	"slices"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// A Value is one series' reading.
type Value struct {
	Name   string
	Labels map[string]string
	Value  float64
	At     time.Time // zero if the page gives none
}

// Read returns the series of the named metrics. Other lines, often megabytes
// of them, are dropped before parsing.
func Read(page io.Reader, names ...string) ([]Value, error) {
	var wanted bytes.Buffer
	lines := bufio.NewScanner(page)
	lines.Buffer(nil, 1<<20)
	for lines.Scan() {
		line := lines.Bytes()
		if end := bytes.IndexAny(line, "{ "); end > 0 && slices.Contains(names, string(line[:end])) {
			wanted.Write(line)
			wanted.WriteByte('\n')
		}
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(&wanted)
	if err != nil {
		return nil, err
	}
	var values []Value
	for name, family := range families {
		for _, m := range family.GetMetric() {
			v := Value{Name: name, Labels: map[string]string{}, Value: m.GetUntyped().GetValue()}
			for _, l := range m.GetLabel() {
				v.Labels[l.GetName()] = l.GetValue()
			}
			if m.TimestampMs != nil {
				v.At = time.UnixMilli(m.GetTimestampMs())
			}
			if !math.IsNaN(v.Value) && !math.IsInf(v.Value, 0) {
				values = append(values, v)
			}
		}
	}
	return values, nil
}

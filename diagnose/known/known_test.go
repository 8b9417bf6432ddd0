package known

import (
	"fmt"
	"strings"
	"testing"
)

func TestEachRowReadsItsOwnSample(t *testing.T) {
	for _, want := range refusals {
		got, _ := Refused(`Error creating: pods "agent-" is forbidden: `+want.Sample, "ns")
		if got.Pattern != want.Pattern || want.Source == "" || strings.Contains(fmt.Sprint(got.Means, got.Kubectl), "$") {
			t.Errorf("%s gives %+v", want.Sample, got)
		}
	}
	for i, want := range runtimes {
		if NotReady(want.Sample) != &runtimes[i] || want.Source == "" || Booting(want.Sample) {
			t.Errorf("%s gives %+v", want.Sample, NotReady(want.Sample))
		}
	}
	for _, s := range starts {
		if !Booting(s.sample) || s.source == "" || NotReady(s.sample) != nil {
			t.Errorf("%s is not taken for a start", s.sample)
		}
	}
}

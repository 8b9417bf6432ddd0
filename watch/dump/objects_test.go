package dump

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/watch"
	"kubevitals/watch/source"
)

func TestAPodsOrdinaryEventKeepsItsTimeInEitherForm(t *testing.T) {
	at := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	for form, e := range map[string]corev1.Event{
		"old":    {LastTimestamp: metav1.NewTime(at), Count: 1},
		"new":    {EventTime: metav1.NewMicroTime(at)},
		"series": {Series: &corev1.EventSeries{Count: 1, LastObservedTime: metav1.NewMicroTime(at)}},
	} {
		e.InvolvedObject.Kind = watch.KindPod
		e.Reason = "Scheduled"
		got := observe(source.Named(watch.Events), &e).Event
		if got.Reason != e.Reason || !got.Last.Equal(at) || got.Count != 1 {
			t.Errorf("%s: got %+v", form, got)
		}
	}
}

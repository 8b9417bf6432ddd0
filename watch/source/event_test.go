package source

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/watch"
)

func TestAWarningAboutAnythingIsKeptAsASignal(t *testing.T) {
	h := watch.NewHistory()
	at := metav1.NewTime(time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC))
	for i, kind := range []string{corev1.EventTypeWarning, corev1.EventTypeNormal, corev1.EventTypeWarning} {
		h.Apply(Named(watch.Events).Observe(&corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Name: strconv.Itoa(i)}, Type: kind, Count: 2, FirstTimestamp: at, LastTimestamp: at,
			InvolvedObject: corev1.ObjectReference{Kind: "Widget", Name: "w"}, Source: corev1.EventSource{Host: "n1"},
			Reason: "Jammed", Message: fmt.Sprintf("slot %d is jammed", i),
		}))
	}
	got := h.Snapshot(at.Time).Signals
	if len(got) != 1 || got[0].Count != 4 || got[0].Node != "n1" || got[0].Template != "slot # is jammed" ||
		got[0].Example != "slot 2 is jammed" {
		t.Errorf("got %+v", got)
	}
}

package watch

import (
	"testing"
	"time"
)

func TestOfTwoContainersThatGoOnExitingTheFirstIsTheFailingOne(t *testing.T) {
	now := time.Now()
	for before, want := range map[time.Duration]string{3 * time.Minute: "plugin", time.Hour: "sidecar"} {
		p := Pod{Details: &PodDetail{Containers: []Container{
			{Name: "plugin", Restarts: 9, Exit: "Error", ExitedAt: now.Add(-before)},
			{Name: "sidecar", Restarts: 9, Exit: "Error", ExitedAt: now},
		}}}
		if got := p.FailingContainer().Name; got != want {
			t.Errorf("with the plugin's last exit %v before, got %s", before, got)
		}
	}
}

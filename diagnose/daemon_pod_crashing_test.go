package diagnose

import (
	"testing"

	"kubevitals/watch"
)

func TestDaemonPodCrashing(t *testing.T) {
	tellTwice(t, "daemon-pod-crashing", "137 (OOMKilled); those nodes alone have size=small", func(w *world, sick bool) {
		for _, name := range []string{"n1", "n2"} {
			w.edit(name, labelled("size", "small"))
			w.update(name, container(watch.Container{Waiting: "CrashLoopBackOff", Restarts: pick[int32](sick, 5, 1), Exit: "OOMKilled", ExitCode: 137}))
		}
	})
}

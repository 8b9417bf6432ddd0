package diagnose

import (
	"testing"
	"time"

	"kubevitals/watch"
)

func TestImagePullFailing(t *testing.T) {
	tellTwice(t, "image-pull-failing", "cannot pull agent:2", func(w *world, sick bool) {
		w.replace("n1", container(watch.Container{Image: "agent:2", Waiting: pick(sick, "ImagePullBackOff", "ContainerCreating")}))
		w.pass(time.Minute)
	})
}

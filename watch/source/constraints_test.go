package source

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch"
)

func TestAHostPathIsDataIfThePodCanWriteThereAndItIsNotTheSystems(t *testing.T) {
	for path, isData := range map[string]bool{
		"/usr/local/pgsql/data": true, "/var/lib/docker/volumes/pg": true, "/tmp/provisioner/db": true,
		"/etc/letsencrypt": true, "/runs": true,
		"/": false, "/tmp": false, "/var/run/docker.sock": false, "/etc/localtime": false, "/var/log/app": false,
	} {
		for _, readOnly := range []bool{false, true} {
			spec := &corev1.PodSpec{
				Volumes:    []corev1.Volume{{Name: "v"}},
				Containers: []corev1.Container{{VolumeMounts: []corev1.VolumeMount{{Name: "v", ReadOnly: readOnly}}}},
			}
			spec.Volumes[0].HostPath = &corev1.HostPathVolumeSource{Path: path}
			var pod watch.Pod
			noteLocalData(&pod, spec)
			if pod.HostData != (isData && !readOnly) {
				t.Errorf("%s, read-only %v: got %v", path, readOnly, pod.HostData)
			}
		}
	}
}

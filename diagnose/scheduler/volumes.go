package scheduler

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubevitals/watch"
)

// Volumes are what is known of the cluster's storage.
type Volumes struct {
	// Bound has the volume of each claim.
	Bound map[types.NamespacedName]*corev1.PersistentVolume
	// Limits has, for each node, how many volumes each CSI driver can attach to it.
	Limits map[string]map[string]int64
}

// of lists the known volumes of the pod.
func (v Volumes) of(p *watch.Pod) (volumes []*corev1.PersistentVolume) {
	for _, claim := range p.Detail().Claims {
		if volume := v.Bound[types.NamespacedName{Namespace: p.Namespace, Name: claim}]; volume != nil {
			volumes = append(volumes, volume)
		}
	}
	return volumes
}

// Attachments counts the pod's volumes by their CSI driver.
func (v Volumes) Attachments(p *watch.Pod) (counts map[string]int64) {
	for _, volume := range v.of(p) {
		driver := driverOf(volume)
		if driver == "" {
			continue
		}
		if counts == nil {
			counts = map[string]int64{}
		}
		counts[driver]++
	}
	return counts
}

// driverOf names the volume's CSI driver. For a cloud's built-in volume type it names the driver that took over.
func driverOf(volume *corev1.PersistentVolume) string {
	source := volume.Spec
	switch {
	case source.CSI != nil:
		return source.CSI.Driver
	case source.AWSElasticBlockStore != nil:
		return "ebs.csi.aws.com"
	case source.GCEPersistentDisk != nil:
		return "pd.csi.storage.gke.io"
	case source.AzureDisk != nil:
		return "disk.csi.azure.com"
	case source.Cinder != nil:
		return "cinder.csi.openstack.org"
	}
	return ""
}

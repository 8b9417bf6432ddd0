package apply

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/diagnose"
	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
	"kubevitals/watch/demo"
)

// onCSIVolume makes a bound claim of that name, and returns the edit that mounts it.
func onCSIVolume(p *testPool, pool, name string) func(*corev1.PodSpec) {
	size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: pool + "-" + name}}
	volume.Spec = corev1.PersistentVolumeSpec{Capacity: size, AccessModes: modes}
	volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: csiDriver, VolumeHandle: name}
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}}
	claim.Spec = corev1.PersistentVolumeClaimSpec{AccessModes: modes, VolumeName: volume.Name}
	claim.Spec.Resources.Requests = size
	p.Check(p.Client.CoreV1().PersistentVolumes().Create(p.Context(), volume, metav1.CreateOptions{}))
	p.Check(p.Client.CoreV1().PersistentVolumeClaims(pool).Create(p.Context(), claim, metav1.CreateOptions{}))
	return func(s *corev1.PodSpec) {
		s.Volumes = []corev1.Volume{{Name: "data"}}
		s.Volumes[0].PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}
	}
}

const csiDriver = "disk.example.org"

func TestDrainForecastsAVolumeThatIsOutOfReach(t *testing.T) {
	p := newPool(t, "local-volume")
	p.needs("volumes")
	b := newBench(t, p, demo.Scenario{})
	p.Pool(b.pool, 2, func(i int, n *corev1.Node) { n.Labels[corev1.LabelFailureDomainBetaZone] = fmt.Sprint("z", i) })
	size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	disk := &corev1.PersistentVolume{Spec: corev1.PersistentVolumeSpec{Capacity: size, AccessModes: modes}}
	disk.Name = "disk"
	disk.Labels = map[string]string{corev1.LabelFailureDomainBetaZone: "z0"}
	disk.Spec.HostPath = &corev1.HostPathVolumeSource{Path: "/data"}
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data"}}
	claim.Spec.AccessModes = modes
	claim.Spec.Resources.Requests = size
	claim.Spec.VolumeName = "disk"
	p.Check(p.Client.CoreV1().PersistentVolumes().Create(t.Context(), disk, metav1.CreateOptions{}))
	p.Check(p.Client.CoreV1().PersistentVolumeClaims(b.pool).Create(t.Context(), claim, metav1.CreateOptions{}))
	p.StatefulSet(b.pool, "db", 1, func(s *corev1.PodSpec) {
		s.Volumes = []corev1.Volume{{Name: "data"}}
		s.Volumes[0].PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}
	})
	b.awaitReady("db", 1)
	forecast, err := b.CanDrain(t.Context(), []string{b.node("1").Name}, false)
	if err != nil || forecast.Blind {
		t.Fatal(forecast, err)
	}
	b.says(forecast, "db-0.* has nowhere to go: 1 node out of reach of its volume disk")
	// The real scheduler must agree.
	b.patience = 3 * time.Second
	b.apply(b.plan(b.awaitOffer(b.node("1"), "", fixes.Drain)), "Applied, but not verified")
	b.until("its successor is refused", func(d *diagnose.Diagnosis) bool {
		return slices.ContainsFunc(d.Unplaced(), func(p *watch.Pod) bool {
			return p.Namespace == b.pool && strings.Contains(strings.ToLower(p.Detail().Message), "zone")
		})
	})
}

func TestDrainForecastsTheLimitOfAttachedVolumes(t *testing.T) {
	p := newPool(t, "volume-limit")
	p.needs("volumes")
	if p.Minor < 13 {
		t.Skip("it has no CSINodes")
	}
	b := withSpare(t, p, 1, func(pool string) { p.StatefulSet(pool, "db", 1, onCSIVolume(p, pool, "db")) })
	limits := &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: b.node("2").Name}}
	limits.Spec.Drivers = []storagev1.CSINodeDriver{
		{Name: csiDriver, NodeID: "2", Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(1))}},
	}
	p.Check(p.Client.StorageV1().CSINodes().Create(t.Context(), limits, metav1.CreateOptions{}))
	b.says(b.drainOf("1").Forecast.Verdict(), "^it would finish$")

	p.StatefulSet(b.pool, "queue", 1, onCSIVolume(p, b.pool, "queue"), func(s *corev1.PodSpec) {
		s.NodeSelector[corev1.LabelHostname] = b.node("2").Name
	})
	b.awaitReady("queue", 1)
	plan := b.drainOf("1")
	b.says(plan.Forecast, "db-0.* has nowhere to go: 1 node at the limit of attached volumes")
	b.patience = 3 * time.Second
	b.apply(plan, "Applied, but not verified.*max volume count")
}

func TestDrainNeedsTheNameIfVolumesCannotBeRead(t *testing.T) {
	p := newPool(t, "unread-volume")
	p.needs("volumes")
	if p.Minor < 13 {
		t.Skip("it has no CSI volumes")
	}
	b := withSpare(t, p, 1, func(pool string) { p.StatefulSet(pool, "db", 1, onCSIVolume(p, pool, "db")) })
	b.front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, "/persistentvolumes/") {
			http.Error(w, "forbidden", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
	plan, err := b.Plan(t.Context(), b.awaitOffer(b.node("1"), "", fixes.Drain))
	if err != nil {
		t.Fatal(err)
	}
	b.refuses(plan, "cannot check where volumes can be attached")
}

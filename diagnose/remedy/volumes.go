package remedy

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubevitals/diagnose/drain"
	"kubevitals/diagnose/scheduler"
	"kubevitals/watch"
)

const (
	// readers bounds the requests that are on their way at once.
	readers = 8
	// manyClaims is where one list costs less than two requests for each claim.
	manyClaims = 50
	// fromCache is the resourceVersion that lets a server answer without asking etcd.
	fromCache = "0"
)

func claimsOf(pods []*watch.Pod) (claims []types.NamespacedName) {
	for _, p := range pods {
		for _, name := range p.Detail().Claims {
			claims = append(claims, types.NamespacedName{Namespace: p.Namespace, Name: name})
		}
	}
	return claims
}

// readVolumes gives the removal those of its pods. What it may not read, it notes there.
func (a api) readVolumes(ctx context.Context, s *watch.Snapshot, removal *drain.Removal) {
	claims := claimsOf(removal.All(s))
	var err error
	if len(claims) > manyClaims {
		removal.Volumes, err = a.listVolumes(ctx)
	}
	if len(claims) <= manyClaims || apierrors.IsForbidden(err) {
		removal.Volumes, err = a.getVolumes(ctx, claims)
	}
	switch {
	case apierrors.IsForbidden(err):
		removal.Unread = append(removal.Unread,
			"where volumes can be attached (it needs get on persistentvolumeclaims and persistentvolumes)")
	case err != nil:
		removal.Unread = append(removal.Unread, fmt.Sprintf("where volumes can be attached (%v)", err))
	}
}

func (a api) listVolumes(ctx context.Context) (scheduler.Volumes, error) {
	list, err := a.typed.CoreV1().PersistentVolumes().List(ctx, metav1.ListOptions{ResourceVersion: fromCache})
	if err != nil {
		return nil, err
	}
	volumes := scheduler.Volumes{}
	for i, volume := range list.Items {
		if claim := volume.Spec.ClaimRef; claim != nil && volume.Status.Phase != corev1.VolumeReleased {
			volumes[types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}] = &list.Items[i]
		}
	}
	return volumes, nil
}

func (a api) getVolumes(ctx context.Context, claims []types.NamespacedName) (scheduler.Volumes, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	bound := make([]*corev1.PersistentVolume, len(claims))
	for i, name := range claims {
		group.Go(func() (err error) {
			bound[i], err = a.volumeOf(ctx, name)
			return err
		})
	}
	err := group.Wait()
	volumes := scheduler.Volumes{}
	for i, name := range claims {
		volumes[name] = bound[i]
	}
	return volumes, err
}

// volumeOf returns nil for a claim that is not bound.
func (a api) volumeOf(ctx context.Context, name types.NamespacedName) (*corev1.PersistentVolume, error) {
	claim, err := a.typed.CoreV1().PersistentVolumeClaims(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	var volume *corev1.PersistentVolume
	if err == nil && claim.Spec.VolumeName != "" {
		volume, err = a.typed.CoreV1().PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
	}
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return volume, nil
}

package apply

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubevitals/diagnose/drain"
	"kubevitals/watch"
	"kubevitals/watch/process"
)

// A pod can move only to a node that can reach and attach its volumes. We do not watch volumes, so readVolumes reads
// them from the server when a forecast needs them.

const (
	// maxParallelReads bounds the requests that are on their way at once.
	maxParallelReads = 16
	// manyClaims is the number of claims above which one list of all volumes costs less than two requests for each claim.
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

// readVolumes tells the removal about its pods' volumes, and about what could not be read.
func (a api) readVolumes(ctx context.Context, s *watch.Snapshot, removal *drain.Removal) {
	pods := removal.AllPods(s)
	claims := claimsOf(pods)
	var err error
	// Many claims are served by one list. Few claims, or a user who may not list volumes, take a get for each.
	if len(claims) > manyClaims {
		removal.Volumes.Bound, err = a.listVolumes(ctx)
	}
	listedAllVolumes := removal.Volumes.Bound != nil
	if len(claims) <= manyClaims || apierrors.IsForbidden(err) {
		removal.Volumes.Bound, err = a.getVolumes(ctx, claims)
	}
	noteUnread(removal, "where volumes can be attached", "get on persistentvolumeclaims and persistentvolumes", err)

	attaches := func(p *watch.Pod) bool { return len(removal.Volumes.Attachments(p)) > 0 }
	if !slices.ContainsFunc(pods, attaches) {
		return
	}
	removal.Volumes.Limits, err = a.listVolumeLimits(ctx)
	// The volumes of the pods that stay count against a node's limit too, and the gets have not read those.
	if !listedAllVolumes && mayReachLimit(s, removal.Volumes.Limits, len(claims)) {
		var all boundVolumes
		all, err = a.listVolumes(ctx)
		maps.Copy(removal.Volumes.Bound, all)
	}
	noteUnread(removal, "nodes' limits on volumes", "list on csinodes and persistentvolumes", err)
}

type boundVolumes = map[types.NamespacedName]*corev1.PersistentVolume

// noteUnread notes in the removal that err kept us from reading what. right is the permission that the read needs.
func noteUnread(removal *drain.Removal, what, right string, err error) {
	switch {
	case apierrors.IsForbidden(err):
		removal.Unread = append(removal.Unread, fmt.Sprintf("%s (it needs %s)", what, right))
	case err != nil:
		removal.Unread = append(removal.Unread, fmt.Sprintf("%s (%v)", what, err))
	}
}

// listVolumeLimits returns how many volumes may be attached, by node and then by CSI driver.
// It returns none for a server that is too old to have CSINodes.
func (a api) listVolumeLimits(ctx context.Context) (map[string]map[string]int64, error) {
	list, err := a.typed.StorageV1().CSINodes().List(ctx, metav1.ListOptions{ResourceVersion: fromCache})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	limits := map[string]map[string]int64{}
	for _, node := range list.Items {
		limits[node.Name] = map[string]int64{}
		for _, driver := range node.Spec.Drivers {
			if driver.Allocatable != nil && driver.Allocatable.Count != nil {
				limits[node.Name][driver.Name] = int64(*driver.Allocatable.Count)
			}
		}
	}
	return limits, nil
}

// mayReachLimit reports whether that many more claims could be too many for a node.
// If not, the volumes of the pods that stay need not be read.
func mayReachLimit(s *watch.Snapshot, limits map[string]map[string]int64, more int) bool {
	for n := range s.Registered() {
		for _, limit := range limits[n.Name] {
			if int64(len(claimsOf(n.Pods))+more) > limit {
				return true
			}
		}
	}
	return false
}

func (a api) listVolumes(ctx context.Context) (boundVolumes, error) {
	list, err := a.typed.CoreV1().PersistentVolumes().List(ctx, metav1.ListOptions{ResourceVersion: fromCache})
	if err != nil {
		return nil, err
	}
	volumes := boundVolumes{}
	for i, volume := range list.Items {
		if claim := volume.Spec.ClaimRef; claim != nil && volume.Status.Phase != corev1.VolumeReleased {
			volumes[types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}] = &list.Items[i]
		}
	}
	return volumes, nil
}

func (a api) getVolumes(ctx context.Context, claims []types.NamespacedName) (boundVolumes, error) {
	group, ctx := process.NewGroup(ctx, maxParallelReads)
	bound := make([]*corev1.PersistentVolume, len(claims))
	for i, name := range claims {
		group.Go(func() (err error) {
			bound[i], err = a.volumeOf(ctx, name)
			return err
		})
	}
	err := group.Wait()
	volumes := boundVolumes{}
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

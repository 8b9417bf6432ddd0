package prom

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"kubevitals/watch"
)

// Strained lists the nodes whose tasks now wait for a disk or for memory.
func (s *Server) Strained(ctx context.Context, now *watch.Snapshot) ([]string, error) {
	values, err := s.instant(ctx, s.strainQuery(time.Minute), now.Now)
	hosts := nodesByHost(now)
	var nodes []string
	for _, value := range values {
		if node := hosts.nodeAt(value.Metric, now.Now); node != "" {
			nodes = append(nodes, node)
		}
	}
	slices.Sort(nodes)
	return nodes, err
}

// FullWithin is how soon a disk must be full, at its present pace, to be in the outlook.
const FullWithin = 6 * time.Hour

// DiskOutlook finds the nodes' filesystems that fill steadily. One large download does not count, since each third of
// the last half hour must have its share. Nor does a disk that has been fuller in the last hours, and was cleaned up.
func (s *Server) DiskOutlook(ctx context.Context, now *watch.Snapshot) (*watch.DiskOutlook, error) {
	mounts := slices.Concat(nodeMounts, []string{"/var/log", "/var/lib/(containerd|containers|docker|etcd|rancher)"})
	free := fmt.Sprintf(`%s{mountpoint=~%q,fstype!~"tmpfs|overlay|squashfs"}`, filesystemFree, strings.Join(mounts, "|"))
	pace := fmt.Sprintf("-deriv(%s[30m])", free)
	filling := fmt.Sprintf("(%s > %s / %g)", pace, free, FullWithin.Seconds())
	for _, offset := range []string{"", " offset 10m", " offset 20m"} {
		filling += fmt.Sprintf(" and (-deriv(%s[10m]%s) > %s / 3)", free, offset, pace)
	}
	filling += fmt.Sprintf(" and (%s <= min_over_time(%[1]s[%s] offset 30m) or %[1]s unless %[1]s offset 30m)",
		free, duration(FullWithin))
	query := fmt.Sprintf(`label_replace(%[1]s, "figure", "pace", "", "") or `+
		`label_replace(%[2]s and (%[1]s), "figure", "free", "", "")`, filling, free)
	values, err := s.instant(ctx, query, now.Now)
	if err != nil {
		return nil, err
	}
	return outlookOf(values, now), nil
}

func outlookOf(values model.Vector, now *watch.Snapshot) *watch.DiskOutlook {
	type disk struct{ node, mount string }
	hosts := nodesByHost(now)
	diskOf := func(m model.Metric) disk { return disk{hosts.nodeAt(m, now.Now), string(m["mountpoint"])} }
	free := map[disk]float64{}
	for _, value := range values {
		if value.Metric["figure"] == "free" {
			free[diskOf(value.Metric)] = float64(value.Value)
		}
	}
	outlook := &watch.DiskOutlook{At: now.Now}
	for _, value := range values {
		if d := diskOf(value.Metric); value.Metric["figure"] == "pace" && d.node != "" {
			outlook.Disks = append(outlook.Disks,
				watch.FillingDisk{Node: d.node, Mount: d.mount, Free: free[d], BytesPerSecond: float64(value.Value)})
		}
	}
	return outlook
}

package kubelet

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// maxSpan is the longest time between two readings that still gives a present rate.
const maxSpan = 5 * time.Minute

// A diskReading is one cgroup's counters. cAdvisor refreshes each cgroup on a
// timer of its own, 10 to 20 s apart, so each has its own time.
type diskReading struct {
	at         time.Time
	ops, bytes float64
	// devices is for the node alone, whose rows also have the time that operations took.
	devices map[string]deviceReading
}

type deviceReading struct{ ops, took, size float64 }

// A diskMeter is a cgroup's last two readings. Before is zero until they give a rate.
type diskMeter struct{ before, last diskReading }

// readDisks reports whether the page had any counters.
func (m *Meter) readDisks(cadvisor io.Reader, at time.Time) bool {
	readings := diskReadings(cadvisor, at)
	if len(readings) == 0 { // as just after a restart
		return false
	}
	disks := make(map[string]diskMeter, len(readings))
	node, nodeKnown := m.disks[""]
	for name, now := range readings {
		was, known := m.disks[name]
		if !known && name != "" && nodeKnown && now.at.After(node.last.at) {
			was.last.at = node.last.at // a new pod counts from nothing
		}
		disks[name] = was.next(now)
	}
	m.disks = disks
	return true
}

func (m diskMeter) next(now diskReading) diskMeter {
	switch span := now.at.Sub(m.last.at); {
	case span == 0:
		return m // not refreshed yet, so the last rate stands
	case span < 0 || span > maxSpan:
		return diskMeter{last: now}
	}
	return diskMeter{m.last, now}
}

func (m diskMeter) rate() (ops, bytes float64) {
	if m.before.at.IsZero() {
		return 0, 0
	}
	return max(0, m.last.ops-m.before.ops) / m.span(), max(0, m.last.bytes-m.before.bytes) / m.span()
}

func (m diskMeter) span() float64 { return m.last.at.Sub(m.before.at).Seconds() }

// waiting returns the figures of the device with the longest queue. A pod's own volume
// starves no node, so where the sizes show which devices are the kubelet's, only those count.
func (m diskMeter) waiting(sizes ...float64) (latency, queue float64) {
	timed := slices.DeleteFunc(slices.Sorted(maps.Keys(m.last.devices)), func(name string) bool {
		return m.last.devices[name].took == 0 || m.last.devices[name].ops == 0
	})
	own := slices.DeleteFunc(slices.Clone(timed), func(name string) bool {
		return m.last.devices[name].size == 0 || !slices.Contains(sizes, m.last.devices[name].size)
	})
	if len(own) > 0 {
		timed = own
	}
	for _, name := range timed {
		now, was, unit := m.last.devices[name], m.before.devices[name], 1.0
		// cAdvisor divides the kernel's milliseconds by 1e9 and calls them seconds. No real disk is that fast.
		if now.took < now.ops*5e-6 {
			unit = 1e6
		}
		ops, took := now.ops-was.ops, (now.took-was.took)*unit
		switch {
		case ops > 0 && took/m.span() > queue:
			latency, queue = took/ops, took/m.span()
		case latency == 0: // an idle disk is as quick as it has been
			latency = now.took * unit / now.ops
		}
	}
	return latency, queue
}

func (m *Meter) addDisks(s *watch.Sample, pods map[string]watch.Load) {
	node := m.disks[""]
	if s.Uptime > 0 {
		s.Usual = watch.Load{Ops: node.last.ops / s.Uptime, Bytes: node.last.bytes / s.Uptime}
	}
	if s.HasDisk = !node.before.at.IsZero(); !s.HasDisk {
		return
	}
	s.Ops, s.Bytes = node.rate()
	s.Latency, s.Queue = node.waiting(s.Root.Bytes, s.Images.Bytes)
	for name, disk := range m.disks {
		if name != "" {
			l := pods[name]
			l.Ops, l.Bytes = disk.rate()
			pods[name] = l
		}
	}
}

// diskReadings returns them by pod, and the node's under "". At dates a page that has no times.
func diskReadings(cadvisor io.Reader, at time.Time) map[string]diskReading {
	all, err := ReadSeries(cadvisor, "container_fs_reads_total", "container_fs_writes_total",
		"container_fs_reads_bytes_total",
		"container_fs_writes_bytes_total", "container_fs_read_seconds_total", "container_fs_write_seconds_total",
		"container_fs_limit_bytes")
	if err != nil {
		return nil
	}
	type part struct {
		pod, device string
		containers  bool
	}
	parts, devices := map[part]diskReading{}, map[string]deviceReading{}
	for _, s := range all {
		p := part{device: s.Labels["device"], containers: cmp.Or(s.Labels["container"], s.Labels["container_name"]) != ""}
		if pod := cmp.Or(s.Labels["pod"], s.Labels["pod_name"]); pod != "" {
			p.pod = s.Labels["namespace"] + "/" + pod
		} else if s.Labels["id"] != "/" {
			continue
		}
		r, device := parts[p], devices[p.device]
		r.at = later(r.at, cmp.Or(s.At, at))
		switch {
		case strings.Contains(s.Name, "limit"):
			device.size = s.Value
		case strings.Contains(s.Name, "seconds"):
			device.took += s.Value
		case strings.Contains(s.Name, "bytes"):
			r.bytes += s.Value
		default:
			r.ops, device.ops = r.ops+s.Value, device.ops+s.Value
		}
		parts[p] = r
		if p.pod == "" {
			devices[p.device] = device
		}
	}

	// A mapped device repeats the traffic of the disk under it, so take the
	// largest, never the sum. A pod's own cgroup has that of its containers under
	// one time, except on cgroup v1, where it may count nothing.
	hasCgroup := map[string]bool{}
	for p, r := range parts {
		hasCgroup[p.pod] = hasCgroup[p.pod] || !p.containers && (r.ops > 0 || p.pod == "")
	}
	readings := map[string]diskReading{}
	for p, r := range parts {
		if p.containers == hasCgroup[p.pod] {
			continue
		}
		sum := readings[p.pod]
		sum.at, sum.ops, sum.bytes = later(sum.at, r.at), max(sum.ops, r.ops), max(sum.bytes, r.bytes)
		if p.pod == "" {
			sum.devices = devices
		}
		readings[p.pod] = sum
	}
	return readings
}

func later(a, b time.Time) time.Time { return words.Either(b.After(a), b, a) }

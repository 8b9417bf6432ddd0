package prom

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"kubevitals/watch"
)

// This file turns node-exporter's counters into the samples that a kubelet would have given. The counters may come from
// a metrics server, or from node-exporter itself.

// The series of node-exporter that are used.
const (
	bootTime        = "node_boot_time_seconds"
	cpuSeconds      = "node_cpu_seconds_total"
	memoryTotal     = "node_memory_MemTotal_bytes"
	memoryAvailable = "node_memory_MemAvailable_bytes"
	ioWaiting       = "node_pressure_io_waiting_seconds_total"
	memoryWaiting   = "node_pressure_memory_waiting_seconds_total"
	cpuWaiting      = "node_pressure_cpu_waiting_seconds_total"
	diskReads       = "node_disk_reads_completed_total"
	diskWrites      = "node_disk_writes_completed_total"
	diskReadBytes   = "node_disk_read_bytes_total"
	diskWriteBytes  = "node_disk_written_bytes_total"
	diskReadTime    = "node_disk_read_time_seconds_total"
	diskWriteTime   = "node_disk_write_time_seconds_total"
	filesystemSize  = "node_filesystem_size_bytes"
	filesystemFree  = "node_filesystem_avail_bytes"
)

var machineSeries = []string{
	bootTime, cpuSeconds, memoryTotal, memoryAvailable, ioWaiting, memoryWaiting, cpuWaiting, diskReads, diskWrites,
	diskReadBytes, diskWriteBytes, diskReadTime, diskWriteTime, filesystemSize, filesystemFree,
}

// nodeMounts are the places at which a kubelet's own filesystem may be mounted, the deepest first.
var nodeMounts = []string{"/var/lib/kubelet", "/var/lib", "/var", "/mnt/stateful_partition", "/local", "/"}

// A scrape holds the figures of one machine at one moment.
type scrape struct {
	at time.Time
	// values holds each series by its name, and then by its disk, CPU or mount, if it has one.
	values map[string]map[string]float64
	// devices holds the device of each mount.
	devices map[string]string
}

func newScrape(at time.Time) *scrape {
	return &scrape{at: at, values: map[string]map[string]float64{}, devices: map[string]string{}}
}

// add takes one series' value. label returns the value of one of its labels.
func (s *scrape) add(name string, label func(string) string, value float64) {
	if name == cpuSeconds && label("mode") != "idle" && label("mode") != "iowait" {
		return
	}
	if s.values[name] == nil {
		s.values[name] = map[string]float64{}
	}
	s.values[name][cmp.Or(label("mountpoint"), label("device"), label("cpu")+label("mode"))] = value
	if name == filesystemSize {
		s.devices[label("mountpoint")] = strings.TrimPrefix(label("device"), "/dev/")
	}
}

func (s *scrape) value(name string) float64 { return s.values[name][""] }

// kubeletMount returns the mount that has the kubelet's files, or "".
func (s *scrape) kubeletMount() string {
	for _, mount := range nodeMounts {
		if s.values[filesystemSize][mount] > 0 {
			return mount
		}
	}
	return ""
}

// samplesOf returns a sample for each scrape that follows another of the same boot. The scrapes must be in order.
func samplesOf(node string, witness watch.Witness, scrapes []*scrape) []*watch.Sample {
	var samples []*watch.Sample
	for i := 1; i < len(scrapes); i++ {
		now := scrapes[i]
		if hasRebooted(scrapes[i-1], now) {
			scrapes = scrapes[i:]
			return append(samples, samplesOf(node, witness, scrapes)...)
		}
		// minuteAgo is the last scrape from at least a minute before, or else the first.
		minuteAgo := scrapes[0]
		for _, earlier := range scrapes[:i] {
			if now.at.Sub(earlier.at) >= 55*time.Second {
				minuteAgo = earlier
			}
		}
		sample := sampleBetween(scrapes[i-1], now)
		sample.Node = node
		sample.Witness = witness
		if now.at.Sub(minuteAgo.at) >= 55*time.Second {
			sample.Minute.IO = 100 * rate(minuteAgo, now, "", ioWaiting)
			sample.Minute.Memory = 100 * rate(minuteAgo, now, "", memoryWaiting)
		}
		samples = append(samples, sample)
	}
	return samples
}

// hasRebooted reports whether the machine booted between two scrapes. Its boot time also moves a little when its clock
// is set.
func hasRebooted(before, now *scrape) bool {
	return now.value(bootTime) > float64(before.at.Unix())-1 && now.value(bootTime) != before.value(bootTime)
}

// rate is how fast the sum of some counters of one disk or CPU grew between two scrapes, per second.
func rate(before, now *scrape, part string, names ...string) float64 {
	var grown float64
	for _, name := range names {
		if earlier, known := before.values[name][part]; known {
			grown += max(0, now.values[name][part]-earlier)
		}
	}
	return grown / now.at.Sub(before.at).Seconds()
}

func sampleBetween(before, now *scrape) *watch.Sample {
	s := &watch.Sample{
		At: now.at, MemoryFree: now.value(memoryAvailable),
		IOWait:     100 * rate(before, now, "", ioWaiting),
		MemoryWait: 100 * rate(before, now, "", memoryWaiting),
		CPUWait:    100 * rate(before, now, "", cpuWaiting),
	}
	s.Memory = now.value(memoryTotal) - s.MemoryFree
	if booted := now.value(bootTime); booted > 0 {
		s.Uptime = max(1, float64(now.at.Unix())-booted)
	}
	for part := range now.values[cpuSeconds] {
		if strings.HasSuffix(part, "idle") {
			s.CPU++
		}
		s.CPU -= rate(before, now, part, cpuSeconds)
	}
	s.CPU = max(0, s.CPU)
	mount := now.kubeletMount()
	s.Root = watch.Filesystem{Bytes: now.values[filesystemSize][mount], BytesFree: now.values[filesystemFree][mount]}
	addDisk(s, before, now)
	return s
}

// addDisk adds the load of the disk under the kubelet's files. If that is not known, as with a mapped device, it takes
// the disk with the longest queue.
func addDisk(s *watch.Sample, before, now *scrape) {
	disks := slices.Sorted(maps.Keys(now.values[diskWrites]))
	partition := now.devices[now.kubeletMount()]
	if i := slices.IndexFunc(disks, func(disk string) bool { return isPartOf(partition, disk) }); i >= 0 {
		disks = disks[i : i+1]
	}
	for _, disk := range disks {
		queue := rate(before, now, disk, diskReadTime, diskWriteTime)
		if s.HasDiskRates && queue <= s.Queue {
			continue
		}
		s.HasDiskRates = true
		s.Queue = queue
		s.Ops = rate(before, now, disk, diskReads, diskWrites)
		s.Bytes = rate(before, now, disk, diskReadBytes, diskWriteBytes)
		s.Latency = 0
		if s.Ops > 0 {
			s.Latency = queue / s.Ops
		}
		if s.Uptime > 0 {
			s.Usual.Ops = (now.values[diskReads][disk] + now.values[diskWrites][disk]) / s.Uptime
			s.Usual.Bytes = (now.values[diskReadBytes][disk] + now.values[diskWriteBytes][disk]) / s.Uptime
		}
	}
}

// isPartOf reports whether a device is the disk, or one of its partitions: sda1 of sda, or nvme0n1p1 of nvme0n1.
func isPartOf(device, disk string) bool {
	number, found := strings.CutPrefix(device, disk)
	if !found || number == "" {
		return found
	}
	endsInDigit := strings.TrimRight(disk, "0123456789") != disk
	number, hasP := strings.CutPrefix(number, "p")
	return hasP == endsInDigit && strings.Trim(number, "0123456789") == ""
}

package monitor

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A Story is the past of one node, from which Series plays what kube-state-metrics, node-exporter and the kubelet would
// have given.
type Story struct {
	Name, UUID, Address string
	// Life ends when the Node was deleted. Its end is zero for a node that still exists.
	Life watch.Span
	// Unknown, NotReady, Cordoned, Leaving and DiskPressure are when the Node was so. Leaving is the autoscaler's taint.
	Unknown, NotReady, Cordoned, Leaving, DiskPressure Spans
	// KubeletStopped and MachineOff are when their scrapes failed.
	KubeletStopped, MachineOff Spans
	// Unscraped is when kube-state-metrics was down.
	Unscraped Spans
	// DiskStarved is when the pod default/build used up a slow disk. DiskBusy is the same load on a quick disk.
	DiskStarved, DiskBusy Spans
	// Killed is when the pod default/cache, and KilledAtLimit when default/leaky, was killed for memory.
	Killed, KilledAtLimit time.Time
	// Free gives the free bytes of its filesystem of 100 GB. Without it, half is free.
	Free func(time.Time) float64
	// DaemonSets are those of the namespace shop with a pod on it. Rollouts are when they all got new pods.
	DaemonSets []string
	Rollouts   []time.Time
	// InstanceIsName gives the machine's series the node's name as their instance, and not its address.
	InstanceIsName bool
	// Labels are added to each series, as a server of many clusters does.
	Labels Labels
}

// Spans are stretches of time.
type Spans []watch.Span

func (spans Spans) has(t time.Time) bool {
	return slices.ContainsFunc(spans, func(s watch.Span) bool { return s.Contains(t) })
}

// secondsUntil is how much of the spans lies before that time.
func (spans Spans) secondsUntil(t time.Time) float64 {
	var total time.Duration
	for _, s := range spans {
		total += max(0, min(t.Sub(s.From), s.Length()))
	}
	return total.Seconds()
}

func bit(isSet bool) float64 {
	if isSet {
		return 1
	}
	return 0
}

// A scrapeTarget adds series that are there while a scrape works.
type scrapeTarget struct {
	all    *[]Series
	labels Labels
	works  func(time.Time) bool
}

func (s scrapeTarget) add(name string, value func(time.Time) float64, labels ...string) {
	*s.all = append(*s.all, Series{s.labels.with(labels...).with("__name__", name), func(t time.Time) (float64, bool) {
		return value(t), s.works(t)
	}})
}

// while returns the target for series that are there only for a part of the time.
func (s scrapeTarget) while(isThere func(time.Time) bool) scrapeTarget {
	return scrapeTarget{s.all, s.labels, func(t time.Time) bool { return s.works(t) && isThere(t) }}
}

func constant(value float64) func(time.Time) float64 { return func(time.Time) float64 { return value } }

func (s Story) exists(t time.Time) bool {
	return !t.Before(s.Life.From) && (s.Life.To.IsZero() || t.Before(s.Life.To))
}

// Series returns all of the story's series.
func (s Story) Series() []Series {
	var all []Series
	objects := scrapeTarget{&all, s.Labels.with("job", "kube-state-metrics", "instance", "10.0.0.9:8080"), s.exists}
	objects = objects.while(func(t time.Time) bool { return !s.Unscraped.has(t) })
	s.addNode(objects)
	s.addPods(objects)
	machineRuns := func(t time.Time) bool { return s.exists(t) && !s.MachineOff.has(t) }
	instance := func(port string) string { return words.Either(s.InstanceIsName, s.Name, s.Address+port) }
	s.addMachine(scrapeTarget{&all, s.Labels.with("job", "node-exporter", "instance", instance(":9100")), machineRuns})
	s.addKubelet(scrapeTarget{&all, s.Labels.with("job", "kubelet", "instance", instance(":10250")), s.exists})
	return all
}

func (s Story) addNode(objects scrapeTarget) {
	objects.add("kube_node_info", constant(1), "node", s.Name, "system_uuid", s.UUID, "internal_ip", s.Address)
	objects.add("kube_node_created", constant(float64(s.Life.From.Unix())), "node", s.Name)
	cordoned := func(t time.Time) float64 { return bit(s.Cordoned.has(t)) }
	objects.add("kube_node_spec_unschedulable", cordoned, "node", s.Name)
	objects.while(s.Leaving.has).add("kube_node_spec_taint", constant(1),
		"node", s.Name, "key", "ToBeDeletedByClusterAutoscaler", "effect", "NoSchedule")
	addCondition := func(condition string, isTrue func(time.Time) bool) {
		for status, holds := range map[string]func(time.Time) bool{
			"true":    func(t time.Time) bool { return !s.Unknown.has(t) && isTrue(t) },
			"false":   func(t time.Time) bool { return !s.Unknown.has(t) && !isTrue(t) },
			"unknown": s.Unknown.has,
		} {
			objects.add("kube_node_status_condition", func(t time.Time) float64 { return bit(holds(t)) },
				"node", s.Name, "condition", condition, "status", status)
		}
	}
	addCondition("Ready", func(t time.Time) bool { return !s.NotReady.has(t) })
	addCondition("DiskPressure", s.DiskPressure.has)
	addCondition("MemoryPressure", Spans{}.has)
	addCondition("PIDPressure", Spans{}.has)
	objects.add("kube_lease_renew_time", s.lastHeartbeat, "lease", s.Name, "namespace", "kube-node-lease")
}

func (s Story) lastHeartbeat(t time.Time) float64 {
	const grace = 50 * time.Second
	for _, outage := range s.Unknown {
		if silence := (watch.Span{From: outage.From.Add(-grace), To: outage.To}); silence.Contains(t) {
			return float64(silence.From.Unix())
		}
	}
	return float64(t.Truncate(10 * time.Second).Unix())
}

func (s Story) addPods(objects scrapeTarget) {
	addPod := func(target scrapeTarget, namespace, name, ownerKind, owner string) {
		target.add("kube_pod_info", constant(1),
			"namespace", namespace, "pod", name, "node", s.Name, "created_by_kind", ownerKind, "created_by_name", owner)
	}
	starts := append([]time.Time{s.Life.From}, s.Rollouts...)
	for _, daemonSet := range s.DaemonSets {
		for i, start := range starts {
			lives := func(t time.Time) bool { return !t.Before(start) && (i+1 == len(starts) || t.Before(starts[i+1])) }
			addPod(objects.while(lives), "shop", fmt.Sprint(daemonSet, "-", s.Name, "-", i), "DaemonSet", daemonSet)
		}
	}
	for pod, killed := range map[string]time.Time{"cache": s.Killed, "leaky": s.KilledAtLimit} {
		if killed.IsZero() {
			continue
		}
		addPod(objects, "default", pod, "ReplicaSet", pod+"-5d8f7c9b6")
		objects.add("kube_pod_container_status_restarts_total", func(t time.Time) float64 { return bit(t.After(killed)) },
			"namespace", "default", "pod", pod, "container", "main")
		objects.while(killed.Before).add("kube_pod_container_status_last_terminated_reason", constant(1),
			"namespace", "default", "pod", pod, "container", "main", "reason", "OOMKilled")
	}
	if !cmp.Or(s.Killed, s.KilledAtLimit).IsZero() {
		objects.add("kube_pod_container_resource_limits", constant(64<<20),
			"namespace", "default", "pod", "leaky", "container", "main", "node", s.Name, "resource", "memory")
	}
}

// The operations of a disk in each second: at rest, and under the load of the pod default/build.
const calmOps, loadOps = 5, 100

func (s Story) loadSeconds(t time.Time) float64 {
	return s.DiskStarved.secondsUntil(t) + s.DiskBusy.secondsUntil(t)
}

func (s Story) addMachine(machine scrapeTarget) {
	age := func(t time.Time) float64 { return t.Sub(s.Life.From).Seconds() }
	ops := func(t time.Time) float64 { return calmOps*age(t) + loadOps*s.loadSeconds(t) }
	machine.add("node_boot_time_seconds", func(t time.Time) float64 {
		booted := s.Life.From
		for _, off := range s.MachineOff {
			if t.After(off.To) {
				booted = off.To
			}
		}
		return float64(booted.Unix())
	})
	machine.add("node_memory_MemTotal_bytes", constant(8<<30))
	machine.add("node_memory_MemAvailable_bytes", constant(4<<30))
	machine.add("node_pressure_memory_waiting_seconds_total", constant(0))
	machine.add("node_pressure_io_waiting_seconds_total", func(t time.Time) float64 { return 0.9 * s.loadSeconds(t) })
	machine.add("node_vmstat_oom_kill", func(t time.Time) float64 {
		return bit(!s.Killed.IsZero() && t.After(s.Killed)) + bit(!s.KilledAtLimit.IsZero() && t.After(s.KilledAtLimit))
	})
	queue := func(t time.Time) float64 { return 0.001*ops(t) + 40*s.DiskStarved.secondsUntil(t) }
	machine.add("node_disk_writes_completed_total", ops, "device", "sda")
	machine.add("node_disk_written_bytes_total", func(t time.Time) float64 { return 16384 * ops(t) }, "device", "sda")
	machine.add("node_disk_write_time_seconds_total", queue, "device", "sda")
	machine.add("node_disk_io_time_weighted_seconds_total", queue, "device", "sda")
	root := []string{"device", "/dev/sda1", "mountpoint", "/", "fstype", "ext4"}
	machine.add("node_filesystem_size_bytes", constant(100e9), root...)
	if s.Free == nil {
		s.Free = constant(50e9)
	}
	machine.add("node_filesystem_avail_bytes", s.Free, root...)
}

func (s Story) addKubelet(kubelet scrapeTarget) {
	answers := func(t time.Time) bool { return !s.KubeletStopped.has(t) && !s.MachineOff.has(t) }
	kubelet.add("up", func(t time.Time) float64 { return bit(answers(t)) })
	kubelet.add("scrape_duration_seconds", func(t time.Time) float64 { return 0.01 + 10*bit(s.MachineOff.has(t)) })
	if len(s.DiskStarved)+len(s.DiskBusy) == 0 {
		return
	}
	build := []string{"namespace", "default", "pod", "build", "device", "/dev/sda"}
	cadvisor := kubelet.while(answers)
	cadvisor.add("container_fs_reads_total", constant(0), build...)
	cadvisor.add("container_fs_writes_total", func(t time.Time) float64 { return loadOps * s.loadSeconds(t) }, build...)
}

package nodelog

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"kubevitals/watch/words"
)

// The programs that the reader treats apart.
const (
	kubelet = "kubelet"
	kernel  = "kernel"
	systemd = "systemd"
	talos   = "talos"
)

// A program is one whose lines we keep. Those of any other are dropped unread.
type program struct {
	name string
	// Identifiers are its names in syslog, and units and descriptions its names in systemd's messages.
	identifiers, units, descriptions []string
	// Cues tell its lines in a file that names no program.
	cues []string
}

var programs = []program{
	{name: kernel, identifiers: []string{"kernel"}},
	{name: systemd, identifiers: []string{"systemd", "systemd-journald", "systemd-logind", "systemd-shutdown"}},
	{
		name: kubelet,
		identifiers: []string{
			"kubelet", "kubenswrapper", "origin-node", "atomic-openshift-node", "microk8s.daemon-kubelite",
		},
		units: []string{
			"kubelet", "origin-node", "atomic-openshift-node", "snap.microk8s.daemon-kubelite", "snap.kubelet.daemon",
			"snap.kubelet-eks.daemon",
		},
		descriptions: []string{
			"kubelet", "kubelet: the kubernetes node agent", "kubernetes kubelet", "kubernetes kubelet server",
			"openshift node", "service for snap application microk8s.daemon-kubelite",
		},
	},
	{
		name: "containerd", identifiers: []string{"containerd", "microk8s.daemon-containerd"},
		units:        []string{"containerd", "snap.microk8s.daemon-containerd"},
		descriptions: []string{"containerd container runtime"},
		cues:         []string{"containerd", "PodSandbox"},
	},
	{
		name: "crio", identifiers: []string{"crio"}, units: []string{"crio", "cri-o"},
		descriptions: []string{"container runtime interface for oci (cri-o)", "open container initiative daemon"},
		cues:         []string{"CRI-O", "name=/runtime.v1"},
	},
	{
		name: "dockerd", identifiers: []string{"dockerd", "dockerd-current"}, units: []string{"docker"},
		descriptions: []string{"docker application container engine"},
	},
	{
		name: "cri-dockerd", identifiers: []string{"cri-dockerd"}, units: []string{"cri-docker"},
		descriptions: []string{"cri interface for docker application container engine"},
	},
	{
		name: "k3s", identifiers: []string{"k3s"}, units: []string{"k3s", "k3s-agent", "k3s-node"},
		descriptions: []string{"lightweight kubernetes"}, cues: []string{"k3s"},
	},
	{
		name: "rke2", identifiers: []string{"rke2"}, units: []string{"rke2-server", "rke2-agent"},
		descriptions: []string{"rancher kubernetes engine v2 (server)", "rancher kubernetes engine v2 (agent)"},
		cues:         []string{"rke2"},
	},
	{
		name: "k0s", identifiers: []string{"k0s"}, units: []string{"k0sworker", "k0scontroller"},
		descriptions: []string{"k0s - zero friction kubernetes"},
	},
	{
		name: "etcd", identifiers: []string{"etcd"}, units: []string{"etcd", "etcd-member", "snap.etcd.etcd"},
		descriptions: []string{"etcd", "etcd server", "etcd - highly-available key value store"},
	},
}

// The programs' names, by each of their other names.
var byIdentifier, byUnit, byDescription = func() (identifiers, units, descriptions map[string]string) {
	index := func(names func(program) []string) map[string]string {
		all := map[string]string{}
		for _, p := range programs {
			for _, name := range names(p) {
				all[name] = p.name
			}
		}
		return all
	}
	return index(func(p program) []string { return p.identifiers }), index(func(p program) []string { return p.units }),
		index(func(p program) []string { return p.descriptions })
}()

// programOf is empty for a syslog identifier that we do not know.
func programOf(identifier []byte) string {
	switch name := byIdentifier[string(identifier)]; {
	case name != "":
		return name
	case begins(identifier, "("): // systemd's child, before it has become the program
		return systemd
	case holds(identifier, "kubelet"):
		return kubelet
	}
	return ""
}

// programByCue guesses whose message it is, or the file's if that is its name.
func programByCue(text []byte) string {
	for _, p := range slices.Backward(programs) { // k3s speaks of containerd, and not the other way round
		if holds(text, p.cues...) {
			return p.name
		}
	}
	return ""
}

// programOfFile reads a name such as containerd.log.1.
func programOfFile(name string) string {
	base, _, _ := strings.Cut(strings.ToLower(filepath.Base(name)), ".")
	base = strings.TrimSuffix(base, "_service")
	return cmp.Or(byUnit[base], words.Either(strings.Contains(base, kubelet), kubelet, ""))
}

// IsLogFile reports whether a file of that name, in a folder or an archive, may be a node's log.
func IsLogFile(name string) bool {
	base := strings.ToLower(path.Base(name))
	return programOfFile(base) != "" && !strings.Contains(name, "pods/") ||
		words.ContainsAny(base, kubelet, "journal", "syslog", "dmesg", "kern.log") || strings.HasPrefix(base, "messages")
}

func otherComponent(unit []byte) bool { return begins(unit, "kube-") || holds(unit, "-master") }

// kubeletFile tells the kubelet's lines in a unit that it shares, or in bare klog.
func kubeletFile(file []byte) bool {
	switch string(file) {
	case "pod_workers", "status_manager", "eviction_manager", "generic", "prober", "fsHandler", "setters",
		"volume_manager", "container_manager_linux", "cpu_manager", "image_gc_manager", "remote_runtime",
		"reconciler_common", "docker_manager", "cadvisor_stats_provider", "cri_stats_provider", "nodelease",
		"nestedpendingoperations", "pod_container_deletor", "summary_sys_containers", "remote_image":
		return true
	}
	return begins(file, "kubelet", "kuberuntime")
}

package catalog

import "time"

// setup holds the reasons for which a program refuses to start.
var setup = []Row{
	{
		ID: "swap", Part: Setup, Any: either(`unning with swap on is not supported`),
		Means: "swap {is|was} on", Look: "cat /proc/swaps",
		Cure:   "Turn it off with swapoff -a and remove it from /etc/fstab, or set failSwapOn: false",
		Source: "the kubelet's container manager", Sample: "running with swap on is not supported, please disable swap!",
	},
	{
		ID: "cgroup-driver", Part: Setup,
		Any:    either(`cgroup driver: "(\w+)" is different from \w+ cgroup driver: "(\w+)"`),
		Means:  "its cgroup driver {is|was} $1, and the runtime's {is|was} $2",
		Cure:   "Give both the same cgroup driver; under systemd, that is systemd",
		Source: "dockershim", Sample: `kubelet cgroup driver: "cgroupfs" is different from docker cgroup driver: "systemd"`,
	},
	{
		ID: "cgroup-v1", Part: Setup, Any: either(`not run on a host using cgroup v1`),
		Means: "the host {uses|used} cgroup v1", Cure: "Boot it with cgroup v2, or set failCgroupV1: false",
		Source: "the kubelet's validation", Sample: "kubelet is configured to not run on a host using cgroup v1",
	},
	{
		ID: "cgroup-missing", Part: Setup,
		Any: either(`ailed to find (\w+) cgroup`, `ollowing Cgroup subsystem not mounted: \[([^\]]+)`,
			`mountpoint for (\w+) not found`),
		Means: "the kernel {lacks|lacked} the $1 cgroup", Look: "cat /proc/cgroups /proc/cmdline",
		Cure:   "Enable it on the kernel's command line, as with cgroup_enable=memory, and reboot",
		Source: "k3s and the kubelet", Sample: "failed to find memory cgroup (v2)",
	},
	{
		ID: "unknown-flag", Part: Setup, Any: either(`unknown flag: (--[\w.-]+)`, `flag provided but not defined: ([\w.-]+)`),
		Means: "it {is|was} given the flag $1, which this version does not have", Look: "systemctl cat kubelet",
		Cure:   "Remove it from the unit, its drop-ins or /var/lib/kubelet/kubeadm-flags.env",
		Source: "pflag", Sample: "failed to parse kubelet flag: unknown flag: --network-plugin",
	},
	{
		ID: "unknown-gate", Part: Setup, Any: either(`unrecognized feature gate: (\w+)`, `cannot set feature gate (\w+)`),
		Means: "it {is|was} given the feature gate $1, which this version cannot set", Cure: "Remove it from featureGates",
		Source: "component-base", Sample: "unrecognized feature gate: IPv6DualStack",
	},
	{
		ID: "config-missing", Part: Setup,
		Any:    either(`failed to read kubelet config file "([^"]+)".*no such file`),
		Means:  "its configuration file $1 {does|did} not exist",
		Cure:   "kubeadm init or kubeadm join writes it. Until then this is expected; otherwise restore it",
		Source: "the kubelet's command",
		Sample: `failed to read kubelet config file "/k.yaml", error: open /k.yaml: no such file or directory`,
	},
	{
		ID: "config-invalid", Part: Setup,
		Any: either(`ailed to load [Kk]ubelet config file.*error:? (.*?)"?$`,
			`ailed to validate kubelet configuration.*?error: \[?(?:invalid configuration: )?(.*?)"?$`),
		Means: "its configuration {is|was} not valid: $1", Cure: "Correct what the error names",
		Source: "the kubelet's command", Sample: "failed to load kubelet config file, error: failed to decode: yaml: line 4",
	},
	{
		ID: "kernel-flag", Part: Setup, Any: either(`nvalid kernel flag: ([\w/.]+)`),
		Means:  "the sysctl $1 {is|was} not what it needs",
		Cure:   "Set it as the error says, or turn protectKernelDefaults off",
		Source: "the kubelet's container manager", Sample: "invalid kernel flag: vm/overcommit_memory, expected value: 1",
	},
	{
		ID: "reserved-too-much", Part: Setup, Any: either(`nvalid Node Allocatable configuration`),
		Means: "more {is|was} reserved than the machine has", Cure: "Lower kubeReserved, systemReserved or evictionHard",
		Source: "the kubelet's container manager", Sample: `invalid Node Allocatable configuration. Resource "memory" has`,
	},
	{
		ID: "damaged-checkpoint", Part: Setup, Any: either(`checkpoint is corrupted.*file "([^"]+)"`),
		Means: "its saved state in $1 {is|was} damaged", Cure: "Drain the node, and delete that file",
		Source: "the kubelet's checkpoint manager",
		Sample: `checkpoint is corrupted, please drain this node and delete the checkpoint file "/var/lib/kubelet/a_state"`,
	},
	{
		ID: "stale-checkpoint", Part: Setup, Any: either(`ould not restore state from checkpoint`),
		Means:  "a state file that it saved earlier {does|did} not fit its settings",
		Cure:   "Drain the node, and delete the state file that the error names",
		Source: "the kubelet's CPU manager", Sample: "could not restore state from checkpoint: configured policy differs",
	},
	{
		ID: "port-taken", Part: Setup, Any: either(
			`listen tcp \S*:(10250|10248|6443|2379|2380): bind: address already in use`),
		Means: "another process {holds|held} the port $1", Cure: "Stop that process", Look: "sudo ss -ltnp",
		Source: "Go's net", Sample: "listen tcp 0.0.0.0:10250: bind: address already in use",
	},
	{
		ID: "program-missing", Part: Setup, Any: either(`Failed at step EXEC spawning (\S+): (.*)`),
		Means: "$1 {cannot|could not} be run: $2", Cure: "Install it again, or correct ExecStart in its unit",
		Source: "systemd", Sample: "kubelet.service: Failed at step EXEC spawning /usr/bin/kubelet: Permission denied",
	},
	{
		ID: "no-tunnel-module", Part: Setup, Shared: true,
		Any: either(`operation not supported`), With: `(?i)flannel|vxlan|geneve|wireguard|ipip`,
		Means: "its kernel probably {lacks|lacked} the module for the pod network's tunnel, such as vxlan",
		Cure:  "Install the kernel's extra modules, or choose another backend", Look: "sudo modprobe -nv vxlan",
		Source: "netlink, through network plugins", Sample: "failed to create vxlan device: operation not supported",
	},
	{
		ID: "old-cpu", Part: Setup, Shared: true,
		Any:   either(`CPU does not support (x86-64-v\d)`, `AMD64 processors with (v\d) microarchitecture`),
		Means: "its CPU {lacks|lacked} $1, which the program is built for", Look: "lscpu",
		Cure:   "Give a virtual machine its host's CPU type, or use a build for older CPUs",
		Source: "glibc and Go's runtime", Sample: "Fatal glibc error: CPU does not support x86-64-v2",
	},
	{
		ID: "other-architecture", Part: Workload, Shared: true, Any: either(`exec format error`),
		Means: "its architecture {is|was} not the one that the program is built for", Look: "uname -m",
		Cure:   "Use an image for that architecture, or select nodes by kubernetes.io/arch",
		Source: "the kernel, through runc", Sample: "exec /agent: exec format error",
	},
	{
		ID: "runtime-config", Part: Setup, Any: either(`failed to load TOML`),
		Means: "containerd's configuration {is|was} not valid", Cure: "Correct /etc/containerd/config.toml",
		Source: "containerd", Sample: "containerd: failed to load TOML: /etc/containerd/config.toml: (3, 1): parsing error",
	},
	{
		ID: "runtime-state", Part: Setup, Any: either(`failed to recover state`),
		Means: "containerd's saved state {is|was} damaged",
		Cure: "Remove only the container that the error names, with ctr while the CRI plugin is off, or replace the " +
			"node. Do not empty containerd's folder: some machines, as on EKS, cannot pull their pause image again",
		Source: "containerd's CRI plugin", Sample: `failed to recover state: failed to reserve sandbox name "a"`,
	},
	{
		ID: "no-cri", Part: Setup, Any: either(`unknown service runtime\.(v1\w*)\.`),
		Means: "the runtime {does|did} not serve CRI $1", Look: "sudo ctr plugins ls",
		Cure:   "Take cri out of disabled_plugins in containerd's configuration, or upgrade the runtime",
		Source: "the kubelet's CRI client", Sample: "code = Unimplemented desc = unknown service runtime.v1.RuntimeService",
	},
	{
		ID: "client-certificate-expired", Part: Login, Stops: true,
		Any:   either(`existing bootstrap client certificate.* is expired`),
		Means: "its client certificate {has|had} expired", Look: "date; sudo ls -l /var/lib/kubelet/pki",
		Cure:   "Give it a new kubelet.conf, as with kubeadm kubeconfig user, or join it again. Check the clock first",
		Source: "the kubelet's bootstrap",
		Sample: "part of the existing bootstrap client certificate in /etc/kubernetes/kubelet.conf is expired: 2026-12-01",
	},
	{
		ID: "cluster-token", Part: Setup,
		Any:   either(`encrypted with different token`, `token CA hash does not match`, `token is required`),
		Means: "its token {is|was} not the cluster's", Cure: "Give it the one in server/token on a working server",
		Source: "k3s and RKE2", Sample: "bootstrap data already found and encrypted with different token",
	},
	{
		ID: "no-route", Part: Setup, Needs: 20 * time.Second, Stops: true,
		Any:   either(`no default routes found`, `unable to select an IP from default routes`),
		Means: "the machine {has|had} no default route", Cure: "Add one, or set the node's address", Look: "ip route",
		Source: "apimachinery", Sample: `no default routes found in "/proc/net/route"`,
	},
}

package catalog

import "time"

// The kubelet tries a pod again, and collects images, at least this often.
const everyFiveMinutes = 6 * time.Minute

// A kubelet refuses new pods for this long after it last had to reclaim anything.
const pressureLasts = 5 * time.Minute

const (
	freeDisk  = "Free the disk: pods' logs, emptyDir volumes, or the host's own files. Or make it larger"
	showDisks = "df -h / /var/lib; df -i / /var/lib"
	// hostPath matches a path of the node's own, as against one in a pod's volume.
	hostPath = `/(?:var/lib/(?:containerd|docker|containers|rancher|etcd)|var/log|run)/|/var/lib/kubelet/[\w./-]{1,60}:`
	// containerRoot matches a path inside a container, as containerd, CRI-O and Docker mount it.
	containerRoot = `/rootfs/|/merged/`
)

var noThreads = either(`failed to create new OS thread`, `pthread_create failed`,
	`fork/exec \S+: resource temporarily unavailable`)

// node holds what goes wrong while the kubelet runs.
var node = []Row{
	{
		ID: "container-read-only", Part: Workload, Any: either(`: read-only file system`), With: containerRoot,
		Means:  "a container {cannot|could not} be made, because it {needs|needed} a new path in a read-only mount",
		Cure:   "Correct that pod's volumeMounts, or create the path on the host. The node's own filesystem is not at fault",
		Source: "runc and crun", Sample: "mkdir /var/lib/containers/storage/overlay/1a/merged/host/a: read-only file system",
	},
	{
		ID: "container-no-threads", Part: Workload, With: `(?i)exec in container|runtime exec failed|ExecSync|probe`,
		Any:    noThreads,
		Means:  "no process {can|could} start in a container, probably because its pod {is|was} at its limit of process IDs",
		Cure:   "Find what makes so many in that pod. If every pod is hit, look at the node's own limit",
		Look:   "sudo grep -r '^max [1-9]' /sys/fs/cgroup/kubepods* --include=pids.events",
		Source: "runc",
		Sample: "OCI runtime exec failed: runtime/cgo: pthread_create failed: Resource temporarily unavailable",
	},
	{
		ID: "no-space", Part: Resource, Stops: true, Holds: everyFiveMinutes,
		Any: either(`no space left on device`), With: hostPath, Unless: `inotify|/volumes/`,
		Means: "its disk {is|was} full", Cure: freeDisk, Look: showDisks,
		Source: "any program", Sample: "write /var/lib/containerd/meta.db: no space left on device",
	},
	{
		ID: "read-only", Part: Resource, Stops: true, Needs: 20 * time.Second, Holds: everyFiveMinutes,
		Any: either(`: read-only file system`), With: hostPath, Unless: `/volumes/|/volume-subpaths/`,
		Means: "its filesystem {is|was} read-only", Look: "grep -w ro /proc/mounts; sudo dmesg | tail",
		Cure:   "Drain the node, check the disk, and reboot with a filesystem check",
		Source: "any program", Sample: "mkdir /var/lib/kubelet/pods/a: read-only file system",
	},
	{
		ID: "no-watches", Part: Resource, Stops: true, Needs: time.Minute, Mild: true, Shared: true,
		Any:   either(`inotify_add_watch .*no space left`, `inotify_init\w*: too many open files`),
		Means: "it {is|was} out of inotify watches", Cure: "Raise fs.inotify.max_user_watches and max_user_instances",
		Source: "cAdvisor", Sample: "inotify_init: too many open files",
	},
	{
		// Go names the call that wanted a descriptor. Only its file watchers return the bare error.
		ID: "no-watchers", Part: Resource, Stops: true, Needs: time.Minute, Mild: true, Shared: true,
		Any: either(`too many open files`), Unless: `\b(?:open(?:at)?|accept4?|socket|pipe2?|dial|exec|dup|fcntl) ?[/:]`,
		Means:  "it {is|was} probably out of inotify instances",
		Cure:   "Raise fs.inotify.max_user_instances, which all of a user's containers share",
		Look:   "sysctl fs.inotify; sudo find /proc/*/fd -lname anon_inode:inotify | wc -l",
		Source: "fsnotify", Sample: "failed to create fsnotify watcher: too many open files",
	},
	{
		ID: "no-files", Part: Resource, Stops: true, Needs: 20 * time.Second, Any: either(`too many open files`),
		Means:  "it {is|was} out of file descriptors",
		Cure:   "Raise LimitNOFILE in the unit and fs.inotify.max_user_instances, or find what leaks them",
		Source: "any program", Sample: "accept4: too many open files",
	},
	{
		ID: "no-threads", Part: Resource, Stops: true, Holds: everyFiveMinutes,
		Any:   noThreads,
		Means: "it {is|was} out of process IDs", Look: "ps -eo nlwp,cmd --sort=-nlwp | head",
		Cure:   "Stop what makes so many, and set podPidsLimit",
		Source: "Go's runtime", Sample: "runtime: failed to create new OS thread (have 12 already; errno=11)",
	},
	{
		ID: "runtime-down", Part: Runtime, Needs: 20 * time.Second, Stops: true,
		Any: either(`container runtime is down`, `Cannot connect to the Docker daemon`,
			`dial unix \S*(?:containerd|crio|cri-dockerd|dockershim)\.sock: connect: `),
		Means: "the container runtime {is|was} down", Cure: "See why it stopped, and start it",
		Look:   "systemctl status containerd crio",
		Source: "the kubelet", Sample: `"Skipping pod synchronization" err="container runtime is down"`,
	},
	{
		ID: "runtime-slow", Part: Runtime, Needs: 3 * time.Minute, Holds: 5 * time.Minute, Mild: true,
		Any: either(`ailed to reserve (?:container|sandbox) name`, `name is reserved`,
			`from runtime service failed.*DeadlineExceeded`, `get state for \w+.*deadline exceeded`),
		Unless: `ExecSync`, // which is a probe
		Means:  "the container runtime {is|was} too slow to answer", Look: "cat /proc/pressure/io",
		Cure:   "Check the speed of its disk, and how many containers start at once",
		Source: "containerd and CRI-O", Sample: `failed to reserve container name "a": name "a" is reserved for "b"`,
	},
	{
		ID: "inode-pressure", Part: Pressure, Holds: pressureLasts,
		Any:   either(`to reclaim"? (?:resourceName=")?(?:inodes|\w+Inodes)`),
		Means: "it {is|was} under disk pressure, out of inodes", Cure: "Delete what makes so many files", Look: showDisks,
		Source: "the eviction manager", Sample: `"Eviction manager: attempting to reclaim" resourceName="inodes"`,
	},
	{
		ID: "disk-pressure", Part: Pressure, Holds: pressureLasts,
		Any: either(`to reclaim"? (?:resourceName=")?(?:ephemeral-storage|nodefs|imagefs)`,
			`node ha[sd] conditions?: \[DiskPressure`),
		Means: "it {is|was} under disk pressure", Cure: freeDisk, Look: showDisks,
		Source: "the eviction manager", Sample: "eviction manager: attempting to reclaim ephemeral-storage",
	},
	{
		ID: "memory-pressure", Part: Pressure, Holds: pressureLasts,
		Any:   either(`to reclaim"? (?:resourceName=")?memory`),
		Means: "it {is|was} under memory pressure", Cure: limitMemory, Look: "ps -eo rss,cmd --sort=-rss | head",
		Source: "the eviction manager", Sample: `"Eviction manager: attempting to reclaim" resourceName="memory"`,
	},
	{
		ID: "pid-pressure", Part: Pressure, Holds: pressureLasts,
		Any:   either(`to reclaim"? (?:resourceName=")?pids`),
		Means: "it {is|was} short of process IDs", Cure: "Stop what makes so many, and set podPidsLimit",
		Source: "the eviction manager", Sample: `"Eviction manager: attempting to reclaim" resourceName="pids"`,
	},
	{
		ID: "images-full", Part: Pressure, Holds: everyFiveMinutes, Needs: 9 * time.Minute, Mild: true,
		Any:   either(`Disk usage on image filesystem is (?:at |over .* usage=)(\d+)`),
		Means: "its image filesystem {is|was} $1% full", Cure: freeDisk, Look: showDisks,
		Source: "the image collector", Sample: "Disk usage on image filesystem is at 96% which is over the high threshold",
	},
	{
		ID: "images-not-freed", Part: Pressure, Holds: everyFiveMinutes, Mild: true,
		Any:   either(`ailed to garbage collect required amount of images.*(?:freed|only found) (\d+) bytes`),
		Means: "image collection {frees|freed} too little ($1 bytes)", Cure: freeDisk, Look: showDisks,
		Source: "the image collector",
		Sample: "failed to garbage collect required amount of images. Wanted to free 9 bytes, but freed 0 bytes",
	},
	{
		ID: "nothing-to-evict", Part: Pressure, Needs: time.Minute,
		Any:   either(`unable to evict any pods`, `annot evict a critical pod`),
		Means: "eviction {cannot|could not} help", Cure: "A critical pod or the host itself uses it; free it there",
		Source: "the eviction manager", Sample: "Eviction manager: unable to evict any pods from the node",
	},
	{
		ID: "network-not-ready", Part: Network, Needs: 3 * time.Minute,
		Any:   either(`NetworkPluginNotReady`, `Unable to update cni config`),
		Means: "its network plugin {is|was} not ready", Look: "ls /etc/cni/net.d /opt/cni/bin",
		Cure:   "Install a network plugin, or look at its pod on this node",
		Source: "the kubelet", Sample: "Container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady",
	},
	{
		ID: "no-addresses", Part: Sandbox, Needs: time.Minute, Holds: everyFiveMinutes,
		Any:    either(`no IP addresses available in range`, `failed to assign an IP address to container`),
		Means:  "it {has|had} no addresses left for pods",
		Cure:   "Free addresses in the subnet, or those that the plugin has leaked in /var/lib/cni/networks",
		Source: "host-local and the VPC plugin", Sample: "no IP addresses available in range set: 10.244.1.1-10.244.1.254",
	},
	{
		ID: "plugin-missing", Part: Sandbox, Needs: time.Minute, Holds: everyFiveMinutes,
		Any:   either(`failed to find plugin "([^"]+)"`),
		Means: "the CNI plugin $1 {is|was} not installed", Cure: "Install it, or remove its file from /etc/cni/net.d",
		Source: "libcni", Sample: `failed to find plugin "flannel" in path [/opt/cni/bin]`,
	},
	{
		ID: "old-bridge", Part: Sandbox, Needs: time.Minute, Holds: everyFiveMinutes,
		Any:   either(`already has an IP address different from`),
		Means: "its bridge still {has|had} the address of an earlier pod range", Cure: "Drain it, and delete the bridge",
		Source: "the bridge plugin", Sample: `"cni0" already has an IP address different from 10.244.1.1/24`,
	},
	{
		ID: "no-pause-image", Part: Sandbox, Needs: time.Minute, Holds: everyFiveMinutes,
		Any:   either(`failed to get sandbox image "([^"]+)"`, `ailed pulling image "([^"]*pause[^"]*)"`),
		Means: "the sandbox image $1 {cannot|could not} be pulled", Cure: "Point the runtime at one that it can pull",
		Source: "containerd", Sample: `failed to get sandbox image "registry.example/pause:3.9": failed to pull image`,
	},
	{
		ID: "no-handler", Part: Sandbox, Needs: time.Minute, Holds: everyFiveMinutes, Mild: true,
		Any:   either(`no runtime for "([^"]+)" is configured`),
		Means: "the runtime {has|had} no handler $1", Cure: "Configure it, or keep that RuntimeClass off this node",
		Source: "containerd", Sample: `no runtime for "nvidia" is configured`,
	},
	{
		ID: "init-dies", Part: Sandbox, Needs: time.Minute, Holds: everyFiveMinutes, Mild: true,
		Any:   either(`final child's (?:PID|pid) from pipe`),
		Means: "a container's first process {dies|died} at once, as at a limit on process IDs or memory",
		Cure:  "See which limit it meets", Look: "cat /sys/fs/cgroup/kubepods*/pids.events; sudo dmesg | tail",
		Source: "runc", Sample: "unable to start container process: can't get final child's PID from pipe: EOF",
	},
	{
		ID: "bpf-memory", Part: Sandbox, Holds: everyFiveMinutes, Any: either(`loading seccomp filter.*errno 524`),
		Means: "its kernel {has|had} no memory left for seccomp filters", Look: "sysctl net.core.bpf_jit_limit",
		Cure:   "Raise net.core.bpf_jit_limit, or reboot it. Kernels that leak that memory need an update",
		Source: "runc", Sample: "unable to init seccomp: error loading seccomp filter: errno 524",
	},
	{
		ID: "cgroup-path", Part: Sandbox, Holds: everyFiveMinutes, Any: either(`expected cgroupsPath to be of format`),
		Means: "the runtime {uses|used} systemd's cgroups, and the kubelet {does|did} not", Cure: "Set cgroupDriver: systemd",
		Source: "runc", Sample: `expected cgroupsPath to be of format "slice:prefix:name" for systemd cgroups`,
	},
	{
		ID: "no-serving-certificate", Part: Sandbox, Needs: 5 * time.Minute, Mild: true,
		Any:    either(`no serving certificate available for the kubelet`),
		Means:  "its serving certificate {is|was} not approved, so logs and exec {fail|failed}",
		Cure:   "Look for its signing request with kubectl get csr, and approve it if it is that machine's",
		Source: "the kubelet", Sample: "http: TLS handshake error: no serving certificate available for the kubelet",
	},
	{
		ID: "csi-driver-missing", Part: Sandbox, Needs: 5 * time.Minute, Holds: everyFiveMinutes, Mild: true,
		Any:   either(`driver name (\S+) not found in the list of registered CSI drivers`),
		Means: "the CSI driver $1 {is|was} not registered", Cure: "Look at that driver's pod on this node",
		Source: "the kubelet", Sample: "driver name ebs.csi.aws.com not found in the list of registered CSI drivers",
	},
	{
		ID: "no-kubeconfig", Part: Sequel, Any: either(`unable to load bootstrap kubeconfig`),
		Means: "it {has|had} no usable kubeconfig", Cure: "Restore its kubelet.conf, or join it again",
		Source: "the kubelet's bootstrap", Sample: "unable to load bootstrap kubeconfig: stat /a: no such file or directory",
	},
	{
		ID: "election-lost", Part: Sequel, Any: either(`eaderelection lost`, `eader election lost`),
		Means: "it lost its leader election", Cure: "Check etcd, and the speed of its disk",
		Source: "client-go", Sample: `"leaderelection lost"`,
	},
	{
		ID: "lists-fail", Part: Sequel, Needs: time.Minute,
		Any: either(`ailed to (?:list|watch) .*(connection refused|no route to host|i/o timeout|no such host|` +
			`network is unreachable|TLS handshake timeout)`),
		Means:  "its kubelet {cannot|could not} reach the API server: $1",
		Cure:   "Check the API server, and the route, firewall and load balancer on the way",
		Source: "client-go's reflector", Sample: "Failed to list *v1.Pod: dial tcp 192.0.2.1:6443: no route to host",
	},
	{
		ID: "not-registered", Part: Sequel, Needs: 3 * time.Minute, Any: either(`node "([^"]+)" not found`),
		Means:  "its kubelet {has|had} not seen its Node $1, so it may never have registered",
		Cure:   "Look for an earlier line on why it cannot register",
		Source: "the kubelet's cache of its Node", Sample: `"Error getting node" err="node \"wk-1\" not found"`,
	},
}

package catalog

import "time"

// once is how long something that happens once, and is not logged again, counts as present.
const once = 15 * time.Minute

const replaceMachine = "Drain the node, then repair or replace the machine"

// FailedVolume is the row of a filesystem that has failed, and is not the node's own.
const FailedVolume = "volume-failed"

// networkDisk matches the devices that only storage drivers make.
const networkDisk = `((?:rbd|nbd|drbd|pxd)\S*?)`

const checkFilesystem = "If it is the node's own disk, drain the node and check the filesystem. " +
	"If it is a pod's volume, move that pod and check its storage"

var kernel = []Row{
	{
		ID: FailedVolume, Part: Machine, Holds: once, Mild: true,
		Any: either(`EXT4-fs \(`+networkDisk+`\): Remounting filesystem read-only`,
			`EXT4-fs error \(device `+networkDisk+`\)`,
			`XFS \(`+networkDisk+`\): .*(?:Shutting down filesystem|Filesystem has been shut down)`),
		Means: "a pod's volume, on $1, failed",
		Cure:  "Check that volume's storage, and restart its pod. The node's own disk is not at fault", Look: "lsblk",
		Source: "ext4 and XFS", Sample: "XFS (rbd0): Log I/O Error Detected. Shutting down filesystem",
	},
	{
		ID: "filesystem-read-only", Part: Machine, Holds: UntilReboot,
		Any:   either(`EXT4-fs \(([^)]+)\): Remounting filesystem read-only`, `BTRFS \w+ \(device ([^) ]+).*forced readonly`),
		Means: "the filesystem on $1 went read-only", Look: "grep -w ro /proc/mounts",
		Cure:   checkFilesystem,
		Source: "ext4 and btrfs", Sample: "EXT4-fs (sda1): Remounting filesystem read-only",
	},
	{
		ID: "filesystem-shut-down", Part: Machine, Holds: UntilReboot,
		Any:    either(`XFS \(([^)]+)\): .*(?:Shutting down filesystem|Filesystem has been shut down)`),
		Means:  "the filesystem on $1 was shut down after an error",
		Cure:   checkFilesystem,
		Source: "XFS", Sample: "XFS (dm-0): Log I/O Error Detected. Shutting down filesystem",
	},
	{
		ID: "disk-error", Part: Machine, Holds: once,
		// Floppy, optical and loop devices fail on healthy machines.
		Any: either(`I/O error, dev ((?:x?vd|sd|nvme|mmc|md|dm-)\w+)`, `critical medium error, dev (\w+)`,
			`Buffer I/O error on dev(?:ice)? ((?:x?vd|sd|nvme|mmc|md|dm-)\w+)`, `EXT4-fs error \(device ([^)]+)\)`),
		Means: "the disk $1 {fails|failed} to read or write", Look: "lsblk",
		Cure:   "If it is the node's own disk, drain the node and replace it. If it is a pod's volume, check that storage",
		Source: "the block layer", Sample: "blk_update_request: I/O error, dev sda, sector 2048 op 0x1:(WRITE)",
	},
	{
		ID: "kernel-panic", Part: Machine, Holds: once, Any: either(`Kernel panic - not syncing: (.*)`),
		Means: "the kernel panicked: $1", Cure: "Look for a fix in a newer kernel. If only this machine does it, replace it",
		Source: "the kernel", Sample: "Kernel panic - not syncing: Fatal exception",
	},
	{
		ID: "kernel-oops", Part: Machine, Holds: once,
		Any: either(`BUG: unable to handle`, `BUG: kernel NULL pointer dereference`, `kernel BUG at `,
			`general protection fault(?:,|: \d)`),
		Means: "the kernel hit a bug of its own", Cure: "Drain and reboot the node, and look for a fix in a newer kernel",
		Source: "the kernel", Sample: "BUG: kernel NULL pointer dereference, address: 0000000000000008",
	},
	{
		ID: "hardware-error", Part: Machine, Holds: once,
		Any:   either(`Hardware Error\]: event severity: fatal`, `Memory failure: 0x`, ` UE memory \w+ error`),
		Means: "the hardware reported an error that it could not correct", Cure: replaceMachine,
		Source: "APEI and EDAC", Sample: "{1}[Hardware Error]: event severity: fatal",
	},
	{
		ID: "gpu-lost", Part: Machine, Holds: UntilReboot, Mild: true,
		Any:   either(`NVRM: Xid \([^)]+\): (48|74|79|95|119|120),`),
		Means: "a GPU failed (Xid $1)", Look: "nvidia-smi", Cure: "Drain and reboot the node. If it returns, replace the GPU",
		Source: "NVIDIA's driver", Sample: "NVRM: Xid (PCI:0000:3b:00): 79, pid=1, GPU has fallen off the bus.",
	},
	{
		ID: "out-of-memory", Part: Memory, Holds: once,
		Any:   either(`Out of memory(?: \(\w+\))?: Kill(?:ed)? process \d+ \((.+?)\)`),
		Means: "the machine ran out of memory, and the kernel killed $1", Cure: limitMemory,
		Source: "the OOM killer", Sample: "Out of memory: Killed process 402 (tail) total-vm:819928kB, anon-rss:817844kB",
	},
	{
		ID: "pods-out-of-memory", Part: Memory, Holds: once,
		Any:   either(`oom_memcg=/kubepods(?:\.slice)?,.*task=([^,]+)`),
		Means: "its pods together ran out of memory, and the kernel killed $1", Cure: limitMemory,
		Source: "the OOM killer",
		Sample: "oom-kill:constraint=CONSTRAINT_MEMCG,oom_memcg=/kubepods.slice,task_memcg=/kubepods.slice/a,task=java,pid=9",
	},
	{
		ID: "daemon-out-of-memory", Part: Machine, Holds: once,
		Any:    either(`cgroup out of memory: Kill(?:ed)? process \d+ \((kubelet|containerd|crio|dockerd|k3s[\w-]*)\)`),
		Means:  "the kernel killed $1 at the memory limit of its own cgroup",
		Cure:   "Raise the limit of its unit, or kubeReserved and systemReserved if they are enforced",
		Source: "the OOM killer", Sample: "Memory cgroup out of memory: Killed process 811 (kubelet) total-vm:1kB",
	},
	{
		ID: "soft-lockup", Part: Hang, Holds: once, Any: either(`soft lockup - CPU#\d+ stuck for (\d+s)`),
		Means:  "a CPU was stuck for $1 (a soft lockup)",
		Cure:   "On a virtual machine, see whether its host is overloaded. Otherwise look for a fix in a newer kernel",
		Source: "the kernel's watchdog", Sample: "watchdog: BUG: soft lockup - CPU#5 stuck for 22s! [runc:2274]",
	},
	{
		ID: "task-hung", Part: Hang, Holds: once, Any: either(`task (.+):\d+ blocked for more than (\d+) seconds`),
		Means: "$1 hung in the kernel for over $2s", Look: "ps -eo stat,wchan,cmd | grep ^D",
		Cure:   "It usually waits for a disk or a network filesystem. Fix that, or drain and reboot the node",
		Source: "the hung task detector", Sample: "INFO: task containerd:812 blocked for more than 120 seconds.",
	},
	{
		ID: "nfs-silent", Part: Hang, Needs: time.Minute, Mild: true, Any: either(`nfs: server (\S+) not responding`),
		Means: "the NFS server $1 {does|did} not answer", Cure: "Bring it back: whatever touches its mounts hangs",
		Source: "the NFS client", Sample: "nfs: server 192.0.2.5 not responding, timed out",
	},
	{
		ID: "device-leaked", Part: Machine, Needs: time.Minute, Any: either(`unregister_netdevice: waiting for (\S+) to`),
		Means:  "the kernel {cannot|could not} free the network device $1, which {blocks|blocked} new pods",
		Cure:   "Drain and reboot the node, and look for a fix in a newer kernel",
		Source: "the kernel", Sample: "unregister_netdevice: waiting for lo to become free. Usage count = 1",
	},
	{
		ID: "conntrack-full", Part: Machine, Holds: 5 * time.Minute, Mild: true, Any: either(`conntrack: table full`),
		Means:  "the connection tracking table {is|was} full, so packets {are|were} dropped",
		Cure:   "Raise net.netfilter.nf_conntrack_max, through kube-proxy's conntrack settings",
		Look:   "sysctl net.netfilter.nf_conntrack_count net.netfilter.nf_conntrack_max",
		Source: "netfilter", Sample: "nf_conntrack: nf_conntrack: table full, dropping packet",
	},
	{
		ID: "neighbours-full", Part: Machine, Holds: 5 * time.Minute, Mild: true, Any: either(`neighbor table overflow`),
		Means: "the ARP table {is|was} full, so packets {are|were} dropped", Cure: "Raise net.ipv4.neigh.default.gc_thresh3",
		Source: "the kernel", Sample: "neighbour: arp_cache: neighbor table overflow!",
	},
	{
		ID: "interface-hung", Part: Machine, Holds: 5 * time.Minute,
		Any:   either(`NETDEV WATCHDOG: (\S+) .*timed out`, `e1000e \S+ (\S+): Detected Hardware Unit Hang`),
		Means: "the network interface $1 hung", Cure: "Update its driver or firmware. If it goes on, replace the machine",
		Source: "network drivers", Sample: "NETDEV WATCHDOG: eth0 (e1000e): transmit queue 0 timed out",
	},
	{
		ID: "files-exhausted", Part: Machine, Holds: 5 * time.Minute, Any: either(`VFS: file-max limit \d+ reached`),
		Means: "the machine {is|was} out of file handles", Cure: "Find the process that leaks them, or raise fs.file-max",
		Source: "the kernel", Sample: "VFS: file-max limit 1000000 reached",
	},
	{
		ID: "memory-corrected", Part: Machine, Needs: 10 * time.Minute, Holds: once, Mild: true,
		Any:   either(`CE memory \w+ error`),
		Means: "a memory module {keeps|kept} making errors, which the hardware corrects", Cure: "Plan to replace it",
		Source: "EDAC", Sample: "EDAC MC0: 1 CE memory read error on CPU_SrcID#0_Channel#1_DIMM#0",
	},
}

const limitMemory = "Give the pods memory limits, and reserve memory for the kubelet (kubeReserved, evictionHard)"

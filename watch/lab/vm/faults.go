//go:build linux

package vm

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Faults are things to do to a machine, by name. Each returns once the fault is under way. Run runs a shell script on
// the machine, Pod runs one in a pod there, and Monitor gives qemu a command. login returns a script that installs the
// kubelet's credentials.
var Faults = map[string]func(*Node){
	"kubelet-stopped":    script("systemctl stop kubelet"),
	"kubelet-frozen":     script("systemctl kill --signal STOP kubelet"),
	"containerd-stopped": script("systemctl stop containerd"),
	"firewall":           script("iptables -A OUTPUT -p tcp --dport 6443 -j DROP"),
	"swap-on": script("fallocate -l 64M /swap; chmod 600 /swap; mkswap -q /swap; " +
		"swapon /swap; systemctl restart kubelet"),
	// No known message (see package catalog) describes this fault. Only a comparison with a healthy node's log finds it.
	"no-namespaces": func(n *Node) {
		n.Run("sysctl -q user.max_net_namespaces=0")
		n.Pod("web", "sleep inf")
		n.Pod("api", "sleep inf")
	},
	"link-down": func(n *Node) { n.Monitor("set_link nic off") },
	// A new kubelet's key may not be on the disk yet, and with an empty one it would never start again.
	"reset": func(n *Node) {
		n.Run("sync")
		n.Monitor("system_reset")
	},

	// The machine gets credentials for its new name, and registers again.
	"renamed": func(n *Node) {
		n.Name += "-new"
		n.Run(n.login(n.Name, certificateLifetime) + "hostname " + n.Name + "; systemctl restart kubelet")
	},
	// The machine keeps the credentials of its old name, with which it may not register the new name.
	"hostname-changed": func(n *Node) { n.Run("hostname " + n.Name + "-new; systemctl restart kubelet") },

	"certificate-expired": func(n *Node) { n.Run(n.login(n.Name, 35*time.Second) + "systemctl restart kubelet") },

	"iops-limit": func(n *Node) {
		n.Monitor(limitTo100IOPS)
		n.Pod("build", repeat(40, "dd if=/dev/zero of=/data/$i bs=16k count=2000 oflag=direct conv=notrunc"))
	},
	// Its files are larger than the memory, so that the machine's own programs must be read from the slow disk again.
	"cache-churn": func(n *Node) {
		n.Pod("build", "for i in $(seq 12); do dd if=/dev/zero of=/data/$i bs=1M count=80 oflag=direct; done; "+
			repeat(12, "cat /data/$i >/dev/null & dd if=/dev/zero of=/data/out$i bs=16k count=2000 conv=notrunc; wait"))
		n.Run("until [ -e /var/lib/kubelet/pods/*/volumes/*/data/out12 ]; do sleep 1; done; sleep 5")
		n.Monitor("block_set_io_throttle disk 4000000 0 0 100 0 0")
	},
	// On a slow disk, a machine without memory thrashes before the kernel kills anything.
	"memory-hog": func(n *Node) {
		n.Monitor(limitTo100IOPS)
		n.Pod("cache", "tail /dev/zero", neverRestart)
	},
	// With a min_ttl_ms, the kernel kills as soon as the machine begins to thrash.
	"out-of-memory": func(n *Node) {
		n.Run("cd /sys/kernel/mm/lru_gen; echo y >enabled; echo 1000 >min_ttl_ms")
		n.Pod("cache", "dd if=/dev/zero of=/dev/null bs=1500M count=1", neverRestart)
	},
	"containerd-frozen": script("systemctl kill --kill-whom=main --signal STOP containerd"),
	"clock-ahead":       script(`date --set "+2 years"; systemctl restart kubelet`),
	// ssh is spared, so that the machine can still be examined.
	"large-packets-lost": script(`large="-m length --length 1001:65535"
		iptables -A INPUT $large -p tcp ! --dport 22 -j DROP
		iptables -A OUTPUT $large -p tcp ! --sport 22 -j DROP
		iptables -A INPUT $large -p icmp -j DROP`),
	"damaged-checkpoint": script(`echo '{"policyName":"none","checksum":1}' >/var/lib/kubelet/cpu_manager_state
		systemctl restart kubelet`),
	// Each packet to a new port takes an entry of the table.
	"conntrack-full": script(`sysctl -q net.netfilter.nf_conntrack_max=` +
		`$(($(sysctl -n net.netfilter.nf_conntrack_count) + 100))
		systemd-run -q bash -c 'while sleep 3; do for p in {20000..20300}; do echo >/dev/udp/control-plane/$$p; done; done'`),
	"cni-missing": func(n *Node) {
		n.Run("mv /usr/lib/cni/ptp /root")
		n.Pod("api", "sleep inf")
	},
	"sandbox-image-gone": func(n *Node) {
		n.Run("ctr --namespace k8s.io images remove lab.test/pause:1")
		n.Pod("api", "sleep inf")
	},
	"kubelet-port-blocked": script("iptables -A INPUT -p tcp --dport 10250 -j DROP"),
	"kubelet-cpu-quota":    script("systemctl set-property kubelet CPUQuota=2%"),
	"kube-proxy-frozen":    script("pkill -STOP -x kube-proxy"),
	"no-forwarding":        script("sysctl -q net.ipv4.ip_forward=0"),
	"disk-full":            func(n *Node) { n.Pod("archive", fillDisk, neverRestart) },
	"inodes-full":          func(n *Node) { n.Pod("spool", useInodes, neverRestart) },
}

// Chores are what healthy machines do, though it can look like a fault.
var Chores = map[string]func(*Node){
	"hard-work": func(n *Node) {
		n.Pod("compiler", "while :; do :; done")
		n.Pod("database", "while :; do dd if=/dev/zero of=/data/table bs=64k count=500 oflag=direct conv=notrunc; done")
	},
	"killed-at-own-limit": func(n *Node) {
		n.Pod("leaky", "tail /dev/zero", func(p *corev1.PodSpec) {
			p.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("64Mi")}
		})
	},
	"kubelet-restart": script("systemctl restart kubelet"),
	"reboot":          script("systemctl --no-block reboot"),
}

// limitTo100IOPS is qemu's command to hold the disk to 100 operations a second.
const limitTo100IOPS = "block_set_io_throttle disk 0 0 0 100 0 0"

// These scripts leave 2% free, which is under the kubelet's thresholds.
const (
	fillDisk  = `fallocate -l $(($(stat -f -c '(%a - %b / 50) * %S' /data))) /data/big; sleep inf`
	useInodes = `cd /data; seq $(($(stat -f -c '%d - %c / 50' .))) | xargs touch; sleep inf`
)

func script(text string) func(*Node) { return func(n *Node) { n.Run(text) } }

// repeat returns a script that keeps the given number of copies of command running. $i is each copy's number.
func repeat(copies int, command string) string {
	return fmt.Sprintf("for i in $(seq %d); do while :; do %s 2>/dev/null; done & done; wait", copies, command)
}

func neverRestart(p *corev1.PodSpec) { p.RestartPolicy = corev1.RestartPolicyNever }

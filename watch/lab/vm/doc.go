// Package vm runs real nodes for tests: Debian's kernel, systemd, containerd
// and runc, and a real kubelet, in qemu, joined to a real control plane.
//
// A program calls [Isolate] first, which moves it into a network namespace with
// no way out. On a [Network] it then boots a [Machine] and starts a [Cluster]. The
// [Node] that joins can be made to suffer one of the [Faults], and the machine is
// rewound to join the next cluster.
//
// It needs Linux, root, and "watch/lab/install.sh guests". Without them a test
// is skipped, unless KUBEVITALS_LAB is "required".
package vm

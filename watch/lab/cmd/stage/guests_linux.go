package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"kubevitals/watch/lab"
	"kubevitals/watch/lab/vm"
)

// stageGuests boots a virtual machine for each name, and joins them all to a new control plane.
func stageGuests(names []string, o guestOptions) {
	vm.Isolate()
	lab.Main(func(t lab.T) {
		if len(names) == 0 {
			t.Fatal("usage: stage -guests NODE...")
		}
		ctx, stop := untilInterrupted()
		defer stop()
		network := vm.NewNetwork(t)
		var machines []*vm.Machine
		for _, name := range names {
			machines = append(machines, network.Boot(name))
		}
		cluster := network.Start(t, vm.Tunnel(o.tunnel))
		nodes := map[string]*vm.Node{}
		for _, m := range machines {
			const noSetupScript = ""
			nodes[m.Name] = cluster.Join(m, noSetupScript)
		}
		if o.addons {
			cluster.StartAddons()
			fmt.Println("Prometheus is at", cluster.StartPrometheus().URL())
		}
		fmt.Printf("KUBECONFIG=%s nsenter --net=/proc/%d/ns/net kubevitals\n", cluster.Kubeconfig(lab.Admin), os.Getpid())
		go obeyGuestOrders(cluster, nodes)
		<-ctx.Done()
	})
}

// obeyGuestOrders carries out each line of standard input on the node that it names.
func obeyGuestOrders(cluster *vm.Cluster, nodes map[string]*vm.Node) {
	actions := maps.Clone(vm.Faults)
	maps.Copy(actions, vm.Chores)
	usage := "say checkpoint, restore, NODE sh SCRIPT, NODE qemu COMMAND, or NODE and one of: " +
		strings.Join(slices.Sorted(maps.Keys(actions)), " ")
	fmt.Println(usage)
	var checkpoint *vm.Checkpoint
	eachInputLine(func(line string) {
		defer fmt.Println("done:", line)
		name, order, _ := strings.Cut(strings.TrimSpace(line), " ")
		verb, rest, _ := strings.Cut(order, " ")
		node := nodes[name]
		switch {
		case name == "checkpoint":
			checkpoint = cluster.Checkpoint(slices.Collect(maps.Values(nodes))...)
		case name == "restore" && checkpoint != nil:
			checkpoint.Restore()
		case node != nil && verb == "sh": // not through Run, since a typo should not end the lab
			command := append(node.SSH(), rest)
			out, err := exec.Command(command[0], command[1:]...).CombinedOutput()
			fmt.Print(string(out))
			if err != nil {
				fmt.Println(err)
			}
		case node != nil && verb == "qemu":
			fmt.Print(node.AskMonitor(rest))
		case node != nil && actions[verb] != nil:
			actions[verb](node)
		default:
			fmt.Println(usage)
		}
	})
}

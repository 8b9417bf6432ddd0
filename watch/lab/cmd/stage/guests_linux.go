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
func stageGuests(names []string) {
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
		cluster := network.Start(t)
		nodes := map[string]*vm.Node{}
		for _, m := range machines {
			nodes[m.Name] = cluster.Join(m, "")
		}
		fmt.Printf("KUBECONFIG=%s nsenter --net=/proc/%d/ns/net kubevitals\n", cluster.Kubeconfig(lab.Admin), os.Getpid())
		go obeyGuestOrders(nodes)
		<-ctx.Done()
	})
}

// obeyGuestOrders carries out each line of standard input on the node that it names.
func obeyGuestOrders(nodes map[string]*vm.Node) {
	actions := maps.Clone(vm.Faults)
	maps.Copy(actions, vm.Chores)
	usage := "say NODE sh SCRIPT, NODE qemu COMMAND, or NODE and one of: " +
		strings.Join(slices.Sorted(maps.Keys(actions)), " ")
	fmt.Println(usage)
	eachInputLine(func(line string) {
		name, order, _ := strings.Cut(strings.TrimSpace(line), " ")
		verb, rest, _ := strings.Cut(order, " ")
		node := nodes[name]
		switch {
		case node != nil && verb == "sh": // not through Run, since a typo should not end the lab
			command := append(node.SSH(), rest)
			out, err := exec.Command(command[0], command[1:]...).CombinedOutput()
			fmt.Print(string(out))
			if err != nil {
				fmt.Println(err)
			}
		case node != nil && verb == "qemu":
			node.Monitor(rest)
		case node != nil && actions[verb] != nil:
			actions[verb](node)
		default:
			fmt.Println(usage)
		}
	})
}

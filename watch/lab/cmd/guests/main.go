//go:build linux

// Stage starts a real control plane with real nodes, and prints how to reach them.
//
//	go run ./watch/lab/cmd/guests wk-1 wk-2
//
// Each line on standard input is "NODE FAULT", "NODE sh SCRIPT" or "NODE qemu
// COMMAND". It runs until interrupted.
package main

import (
	"bufio"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"kubevitals/watch/lab"
	"kubevitals/watch/lab/vm"
)

func main() {
	vm.Isolate()
	lab.Main(func(t lab.T) {
		if len(os.Args) < 2 {
			t.Fatal("usage: stage NODE...")
		}
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		network := vm.NewNetwork(t)
		var machines []*vm.Machine
		for _, name := range os.Args[1:] {
			machines = append(machines, network.Boot(name))
		}
		c, nodes := network.Start(t), map[string]*vm.Node{}
		for _, m := range machines {
			nodes[m.Name] = c.Join(m, "")
		}
		fmt.Printf("KUBECONFIG=%s nsenter --net=/proc/%d/ns/net kubevitals\n", c.Kubeconfig(lab.Admin), os.Getpid())
		go obey(nodes)
		<-ctx.Done()
	})
}

func obey(nodes map[string]*vm.Node) {
	known := maps.Clone(vm.Faults)
	maps.Copy(known, vm.Chores)
	usage := "say NODE sh SCRIPT, NODE qemu COMMAND, or NODE and one of: " +
		strings.Join(slices.Sorted(maps.Keys(known)), " ")
	fmt.Println(usage)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		node, order, _ := strings.Cut(strings.TrimSpace(lines.Text()), " ")
		verb, rest, _ := strings.Cut(order, " ")
		switch m := nodes[node]; {
		case m != nil && verb == "sh": // not through Run, since a typo should not end the lab
			command := append(m.SSH(), rest)
			out, err := exec.Command(command[0], command[1:]...).CombinedOutput()
			fmt.Print(string(out))
			if err != nil {
				fmt.Println(err)
			}
		case m != nil && verb == "qemu":
			m.Monitor(rest)
		case m != nil && known[verb] != nil:
			known[verb](m)
		default:
			fmt.Println(usage)
		}
	}
}

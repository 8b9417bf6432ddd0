// Stage starts a real control plane, and prints how to reach it. It runs until interrupted.
//
//	go run ./watch/lab/cmd/stage 1.34.3 logging app
//
// plays those scenarios on simulated nodes. Each line on standard input stages another scenario, or is "stall NODE",
// "resume NODE" or "join NODE [VERSION]". A node called web-1 joins the pool web.
//
//	go run ./watch/lab/cmd/stage -guests wk-1 wk-2
//
// boots real nodes in virtual machines, on Linux. Each line on standard input is "NODE FAULT", "NODE sh SCRIPT" or
// "NODE qemu COMMAND"; or "checkpoint", which saves the whole cluster, and "restore", which goes back to that.
package main

import (
	"bufio"
	"cmp"
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd/api"

	"kubevitals/watch/demo"
	"kubevitals/watch/lab"
)

type guestOptions struct {
	addons bool
	tunnel string
}

func main() {
	guests := flag.Bool("guests", false, "boot real nodes with the given names, in virtual machines")
	var o guestOptions
	flag.BoolVar(&o.addons, "addons", false, "with -guests, run kube-proxy, CoreDNS and node-exporter")
	flag.StringVar(&o.tunnel, "tunnel", "", "with -guests, reach them through a tunnel: konnectivity or eager")
	flag.Parse()
	if *guests {
		stageGuests(flag.Args(), o)
		return
	}
	lab.Main(func(t lab.T) { stageScenarios(t, flag.Args()) })
}

// stageScenarios starts a control plane of the version args[0], and plays the scenarios that the other args name.
func stageScenarios(t lab.T, args []string) {
	scenarios := map[string]demo.Scenario{}
	for _, scenario := range slices.Concat(demo.Incidents(), lab.Failures()) {
		scenarios[scenario.Pool] = scenario
	}
	known := strings.Join(slices.Sorted(maps.Keys(scenarios)), " ")
	if len(args) == 0 {
		t.Fatalf("usage: stage %s|%s|%s [SCENARIO...]\nscenarios: %s", lab.Old, lab.Middle, lab.New, known)
	}
	ctx, stop := untilInterrupted()
	defer stop()
	plane := lab.Start(t, args[0], lab.Options{})
	front := plane.Front() // This is a proxy before the API server, which calls the played kubelets itself.
	viaFront := func(c *api.Cluster, _ *api.AuthInfo) {
		if plane.Version == lab.New { // this version refuses to proxy to nodes on loopback
			*c = api.Cluster{Server: front.URL, CertificateAuthorityData: front.CA}
		}
	}
	runOrder := func(order string) {
		verb, node, _ := strings.Cut(strings.TrimSpace(order), " ")
		scenario, isScenario := scenarios[verb]
		switch {
		case isScenario:
			scenario.Stage(plane.Stage)
		case verb == "stall" && plane.Kubelet(node) != nil:
			plane.Kubelet(node).Stall()
		case verb == "resume" && plane.Kubelet(node) != nil:
			plane.Kubelet(node).Resume()
		case verb == "join" && node != "":
			name, kubelet, _ := strings.Cut(node, " ")
			plane.Node(name, func(n *corev1.Node) {
				n.Status.NodeInfo.KubeletVersion = cmp.Or(kubelet, n.Status.NodeInfo.KubeletVersion)
			})
		default:
			fmt.Println("say stall NODE, resume NODE, join NODE [VERSION], or one of:", known)
		}
	}
	for _, name := range args[1:] {
		runOrder(name)
	}
	fmt.Printf("export KUBECONFIG=%s\n# with no rights yet: %s\n", plane.Kubeconfig(lab.Admin, viaFront),
		plane.Kubeconfig(lab.Alice, viaFront))
	go eachInputLine(runOrder)
	<-ctx.Done()
}

func untilInterrupted() (context.Context, context.CancelFunc) {
	return signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}

func eachInputLine(handle func(string)) {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		handle(lines.Text())
	}
}

// Stage starts a real control plane, plays scenarios on it, and prints how to reach it.
//
//	go run ./watch/lab/cmd/stage 1.34.3 logging app
//
// Each further line on standard input stages another scenario, or is "stall NODE"
// or "resume NODE". It runs until interrupted.
package main

import (
	"bufio"
	"context"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"k8s.io/client-go/tools/clientcmd/api"

	"kubevitals/watch/demo"
	"kubevitals/watch/lab"
)

func main() {
	lab.Main(func(t lab.T) {
		scenarios := map[string]demo.Scenario{}
		for _, sc := range slices.Concat(demo.Incidents(), lab.Failures()) {
			scenarios[sc.Pool] = sc
		}
		known := strings.Join(slices.Sorted(maps.Keys(scenarios)), " ")
		if len(os.Args) < 2 {
			t.Fatalf("usage: stage %s|%s|%s [SCENARIO...]\nscenarios: %s", lab.Old, lab.Middle, lab.New, known)
		}
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		p := lab.Start(t, os.Args[1], lab.Options{})
		front := p.Front()
		reach := func(c *api.Cluster, _ *api.AuthInfo) {
			if p.Version == lab.New { // it will not proxy to loopback nodes itself
				*c = api.Cluster{Server: front.URL, CertificateAuthorityData: front.CA}
			}
		}
		do := func(order string) {
			verb, node, _ := strings.Cut(strings.TrimSpace(order), " ")
			switch sc, ok := scenarios[verb]; {
			case ok:
				sc.Stage(p.Stage)
			case verb == "stall" && p.Kubelet(node) != nil:
				p.Kubelet(node).Stall()
			case verb == "resume" && p.Kubelet(node) != nil:
				p.Kubelet(node).Resume()
			default:
				fmt.Println("say stall NODE, resume NODE, or one of:", known)
			}
		}
		for _, name := range os.Args[2:] {
			do(name)
		}
		fmt.Printf("export KUBECONFIG=%s\n# with no rights yet: %s\n", p.Kubeconfig(lab.Admin, reach),
			p.Kubeconfig(lab.Alice, reach))
		go func() {
			for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
				do(lines.Text())
			}
		}()
		<-ctx.Done()
	})
}

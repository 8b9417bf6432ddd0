//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/internal/play"
	"kubevitals/watch/lab"
)

func TestAMorningCheckAndAZoneThatFails(t *testing.T) {
	t.Parallel()
	p, home := lab.Start(t, lab.New, lab.Options{}), t.TempDir()
	var kubelets []*play.Kubelet
	for i := range 12 {
		kubelets = append(kubelets, p.Node(fmt.Sprintf("ip-10-0-1-%d.eu-west-1.compute.internal", 5+i), func(n *corev1.Node) {
			n.Labels[play.PoolLabel], n.Labels[corev1.LabelTopologyZone] = "shop", "eu-west-1"+"abc"[i%3:][:1]
		}))
	}
	p.Pool("shop", 0)
	p.DaemonSet("shop", "agent")
	p.Kubectl("cordon", kubelets[0].Name)
	settings, events := filepath.Join(home, "settings.yaml"), filepath.Join(home, "events")
	text := fmt.Sprintf(`contexts: [{match: "*", notifyCommand: [tee, -a, %q]}]`, events)
	if err := os.WriteFile(settings, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	s := launch(t, home, []string{"KUBECONFIG=" + p.Kubeconfig(lab.Admin), "KUBEVITALS_SETTINGS=" + settings})
	s.Expect("All is well", "Checked: ", `ip-10-0-1-5 .*cordoned.* by kubectl`, "eu-west-1c .* 4/4 Ready")
	s.press(":ds"+enter, `shop/agent .*12/12`)
	s.press("v", "Map of shop/agent", "eu-west-1a runs on 4 of 4")
	s.press(":nodes"+enter, `NAME STATE`, `(?s)ip-10-0-1-9 .*ip-10-0-1-10 `)
	s.press("o", "by zone", `eu-west-1b 4/4 Ready`)
	s.press("/zone=eu-west-1b"+enter, "ip-10-0-1-6 ", "!ip-10-0-1-7 ")
	s.press("*c", "Cordon ip-10-0-1-6")
	s.press(esc, "by zone")
	s.press(":map"+enter, "Map of 12 nodes, by zone")

	for i := 2; i < len(kubelets); i += 3 {
		kubelets[i].Die()
	}
	s.Expect(`eu-west-1c 0/4 Ready`, `eu-west-1b 4/4 Ready`, "NEW CRIT.*press !")
	s.press("!", "Evidence")
	for _, sequence := range []string{"\a", "\x1b]9;"} {
		if !bytes.Contains(s.Output(), []byte(sequence)) {
			t.Errorf("the terminal got no %q", sequence)
		}
	}
	s.quit()
	if told, _ := os.ReadFile(events); !strings.HasPrefix(string(told), `{"schema":1,"event":"begin"`) {
		t.Errorf("the command got %q", told)
	}
}

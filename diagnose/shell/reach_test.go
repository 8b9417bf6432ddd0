package shell_test

import (
	"slices"
	"testing"

	"kubevitals/diagnose/ruletest"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
)

func TestEachKindOfClusterHasItsWayOntoANode(t *testing.T) {
	plainSSH := []string{"ssh", "--", "n1"}
	for name, c := range map[string]struct {
		provider, kubelet, os string
		want                  []string
	}{
		"own machines": {want: plainSSH},
		"EKS": {
			provider: "aws:///eu-west-1b/i-0abc", kubelet: "v1.33.5-eks-113cf36",
			want: []string{"aws", "ssm", "start-session", "--region=eu-west-1", "--target=i-0abc"},
		},
		"EKS in a local zone": {
			provider: "aws:///us-west-2-lax-1a/i-0abc", kubelet: "v1.33.5-eks-113cf36",
			want: []string{"aws", "ssm", "start-session", "--region=us-west-2", "--target=i-0abc"},
		},
		"kubeadm on EC2": {provider: "aws:///eu-west-1b/i-0abc", kubelet: "v1.33.5", want: plainSSH},
		"GKE": {
			provider: "gce://shop/europe-west4-a/gke-pool-1",
			want:     []string{"gcloud", "compute", "ssh", "gke-pool-1", "--project=shop", "--zone=europe-west4-a"},
		},
		"an ID that holds a flag": {provider: "gce://shop/a/--ssh-flag=x", want: plainSSH},
		"CoreOS":                  {os: "Red Hat Enterprise Linux CoreOS 9.6", want: []string{"ssh", "--", "core@n1"}},
	} {
		w := ruletest.New()
		w.Edit("n1", func(n *watch.Node) {
			n.Identity.ProviderID = c.provider
			n.Kubelet = c.kubelet
			n.OS = c.os
		})
		w.Judge()
		if got := shell.Login(w.Latest.View(), "n1"); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAdviceTakesTheUsersOwnWayIn(t *testing.T) {
	w := ruletest.New()
	w.Observe(watch.Observation{Server: &watch.Server{Minor: 34, WayIn: []string{"on-node", "{node}", "{command}"}}})
	w.Judge()
	if got := shell.On(w.Latest.View(), "n1", "ip", "link"); got != "on-node n1 'ip link'" {
		t.Errorf("got %s", got)
	}
}

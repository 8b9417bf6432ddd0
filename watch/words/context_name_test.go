package words

import (
	"strings"
	"testing"
)

func TestAContextKeepsWhatTellsItApart(t *testing.T) {
	const eks = "arn:aws:eks:eu-west-1:123456789012:cluster/"
	for _, c := range []struct {
		name, other, keeps string
	}{
		{eks + "production", eks + "staging", "production"},
		{eks + "payments-blue", "", "payments-blue"},
		{eks + "payments-platform-main", "arn:aws:eks:eu-west-1:210987654321:cluster/payments-platform-main", "123456789012"},
		{eks + "payments-platform-main", "arn:aws:eks:us-east-1:123456789012:cluster/payments-platform-main", "west"},
		{"gke_acme-prod-4711_europe-west1-b_payments-main", "", "prod"},
		{"staging-europe-west-payments-platform", "", "staging"},
		{"shop/api-ocp4-blue-example-com:6443/alice", "shop/api-ocp4-green-example-com:6443/alice", "blue"},
		{strings.Repeat("x", 40) + "1", "", "x1"},
		{"lab-1", "lab-2", "lab-1"},
	} {
		got := ShortContext(c.name, []string{c.name, c.other}, 26)
		if len(got) > 26 || !strings.Contains(got, c.keeps) || got == ShortContext(c.other, []string{c.name, c.other}, 26) {
			t.Errorf("%s beside %s gives %s", c.name, c.other, got)
		}
	}
}

package words

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestFitDropsWhatIsShared(t *testing.T) {
	const eks = ".eu-west-1.compute.internal"
	for _, c := range []struct {
		all   []string
		width int
		want  string
	}{
		{[]string{"ip-10-0-1-2" + eks, "ip-10-0-13-204" + eks}, 42, "ip-10-0-1-2" + eks + " ip-10-0-13-204" + eks},
		{[]string{"ip-10-0-1-2" + eks, "ip-10-0-13-204" + eks}, 40, "ip-10-0-1-2 ip-10-0-13-204"},
		{[]string{"ip-10-0-1-2" + eks, "ip-10-0-13-204" + eks}, 9, "..1-2 ..13-204"},
		{[]string{"db.east.example.com", "db.west.example.com", "web.east.example.com"}, 10, "..east.. ..west.. web"},
		{[]string{"192.168.100.11", "192.168.101.11"}, 9, "..100.11 ..101.11"},
		{
			[]string{"gke-prod-general-1a2b3c4d-x7k2", "gke-prod-general-1a2b3c4d-p0q1", "gke-prod-gpu-9f8e7d6c-zz01"}, 17,
			"..general..x7k2 ..general..p0q1 ..gpu..zz01",
		},
		{
			[]string{"aks-blue-12345678-vmss000001", "aks-green-87654321-vmss000001", "aks-blue-12345678-vmss000002"}, 20,
			"..blue..vmss000001 ..green..vmss000001 ..blue..vmss000002",
		},
		{[]string{"kube-system/kube-proxy", "kube-system/aws-node", "logging/fluent-bit"}, 18,
			"kube-proxy aws-node fluent-bit"},
		{[]string{"kube-system/agent", "kube-system/aws-node", "logging/agent"}, 15, "..agent ..aws-node logging/agent"},
	} {
		var got []string
		for _, name := range c.all {
			got = append(got, NewNameSet(c.all).Fit(name, c.width))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("at %d: got %q, want %s", c.width, got, c.want)
		}
	}
}

func TestWithinShortensWholeNamesOnly(t *testing.T) {
	s := NewNameSet([]string{"a.example.com", "b.example.com"})
	if got := s.ShortenIn("on a.example.com: xa.example.com, b.example.com.", 5); got != "on a: xa.example.com, b." {
		t.Errorf("got %q", got)
	}
}

func TestNoTwoLookAlikeAndAllFit(t *testing.T) {
	parts := strings.Fields("ip 10 0 1 11 prod pool a b 1a2b3c4d vmss000001 averyveryverylongword example com")
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 0))
		unique := map[string]bool{}
		for range 1 + random.IntN(60) {
			name := parts[random.IntN(3)]
			for range random.IntN(7) {
				name += string("--./"[random.IntN(4)]) + parts[random.IntN(len(parts))]
			}
			unique[name] = true
		}
		all := slices.Sorted(maps.Keys(unique))
		width := 4 + random.IntN(30)
		seen := map[string]string{}
		set := NewNameSet(all)
		for _, name := range all {
			short := set.Fit(name, width)
			if seen[short] != "" || len(short) > width {
				t.Fatalf("seed %d, width %d: %s gives %s, as does %q", seed, width, name, short, seen[short])
			}
			seen[short] = name
			// A short form may be another name's at another width. Then it stands for none.
			if got, found := set.Resolve(short); found && got != name && !unique[short] {
				t.Fatalf("seed %d, width %d: %s gives %s, which is taken for %s", seed, width, name, short, got)
			}
		}
	}
}

func TestANameIsFoundAsItIsShown(t *testing.T) {
	all := []string{"ip-10-0-1-15.ec2.internal", "ip-10-0-1-150.ec2.internal", "gke-shop-default-pool-1a2b3c4d-x7k2"}
	set := NewNameSet(all)
	for width := 8; width <= set.Longest(); width++ {
		for _, name := range all {
			if got, _ := set.Resolve(set.Fit(name, width)); got != name {
				t.Errorf("%s is taken for %q", set.Fit(name, width), got)
			}
		}
	}
	for _, unknown := range []string{"ip-10-0-1", "ip-10-0-1-16", ""} {
		if got, found := set.Resolve(unknown); found {
			t.Errorf("%q is taken for %s", unknown, got)
		}
	}
}

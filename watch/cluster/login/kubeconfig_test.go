package login

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/tools/clientcmd"
)

const twoContexts = `{apiVersion: v1, kind: Config, current-context: east,
  clusters: [{name: a, cluster: {server: "https://127.0.0.1:1"}}, {name: b, cluster: {server: "https://127.0.0.1:2"}}],
  contexts: [{name: east, context: {cluster: a}}, {name: west, context: {cluster: b}},
    {name: hollow, context: {cluster: c}}]}`

func TestKubeconfigs(t *testing.T) {
	dir := t.TempDir()
	write := func(name, content string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	good := write("good", twoContexts)
	absent := filepath.Join(dir, "absent")
	t.Setenv("KUBECONFIG", "")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	defer func(was string) { clientcmd.RecommendedHomeFile = was }(clientcmd.RecommendedHomeFile)
	clientcmd.RecommendedHomeFile = absent

	for _, c := range []struct {
		path, context string
		fallbacks     []string
		want          string
	}{
		{"", "", []string{absent}, "no kubeconfig found"},
		{"", "", []string{absent, good}, "east from " + good},
		{absent, "", []string{good}, "no such file"},
		{write("empty", ""), "", []string{good}, "names no cluster"},
		{write("broken", "clusters: [oops"), "", nil, "repair it"},
		{write("windows", "\ufeff"+strings.ReplaceAll(twoContexts, "\n", "\r\n")), "west", nil, "west from "},
		{good, "wets", nil, "did you mean west?"},
		{good, "hollow", nil, "has no server"},
		{write("unset", strings.Replace(twoContexts, "current-context: east,", "", 1)), "", nil, "no current context"},
	} {
		flags := genericclioptions.NewConfigFlags(false)
		*flags.KubeConfig = c.path
		*flags.Context = c.context
		var target Target
		k, err := readKubeconfig(flags, c.fallbacks)
		if err == nil {
			target, err = k.Target(k.Current)
		}
		if got := fmt.Sprint(target.Context, " from ", target.Kubeconfig, " ", err); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}

	flags := genericclioptions.NewConfigFlags(false)
	*flags.KubeConfig = good
	*flags.BearerToken = "for east only"
	k, _ := readKubeconfig(flags, nil)
	west, _ := k.Target("west")
	if config, err := west.Load(); err != nil || config.BearerToken != "" {
		t.Errorf("a token followed the user to another cluster: %v", err)
	}
	if os.Geteuid() != 0 { // root reads anything
		if _, err := firstReadable([]string{good}); err != nil {
			t.Fatal(err)
		}
		if err := os.Chmod(good, 0); err != nil {
			t.Fatal(err)
		}
		if _, err := firstReadable([]string{good}); err == nil || !strings.Contains(err.Error(), "sudo") {
			t.Errorf("got %v", err)
		}
	}
}

func TestPrintedCommandsAimWhereWeLook(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(path, []byte(twoContexts), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ given, context, printed, aliases, title string }{
		{"", "east", "--context east", "", ""},
		{"--cluster a", "east", "--context east --cluster a", "east", ""},
		{"--cluster b --token secret", "east", "--context east --cluster b", "west", "b (via east)"},
		{
			"--server https://127.0.0.1:2/", "east", "--context east --server https://127.0.0.1:2/", "west",
			"127.0.0.1:2/ (via east)",
		},
		{
			"--server https://me:secret@127.0.0.1:3", "east", "--context east --server https://127.0.0.1:3", "",
			"127.0.0.1:3 (via east)",
		},
		{"--cluster a --as me --as-group x --as-group y", "west", "--context west --as me --as-group x --as-group y", "", ""},
	} {
		flags := genericclioptions.NewConfigFlags(false)
		set := pflag.NewFlagSet("", pflag.ContinueOnError)
		flags.AddFlags(set)
		if err := set.Parse(append(strings.Fields(c.given), "--kubeconfig", path)); err != nil {
			t.Fatal(err)
		}
		k, _ := readKubeconfig(flags, nil)
		target, err := k.Target(c.context)
		if err != nil || strings.Join(target.Kubectl[2:], " ") != c.printed ||
			strings.Join(target.Aliases, " ") != c.aliases || target.Title != c.title {
			t.Errorf("%+v: got %v, %v, %q, %v", c, target.Kubectl, target.Aliases, target.Title, err)
		}
	}
}

package proposal

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const agent = `apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: agent
spec:
  selector:
    matchLabels: {app: agent}
  template:
    metadata:
      labels: {app: agent}
    spec:
      nodeSelector:
        gpu: "true"
      containers:
      - name: main
        image: agent:1
`

const service = "apiVersion: v1\nkind: Service\nmetadata: {name: agent}\n"

func readText(text string) (*Proposal, error) {
	return Read(Sources{Paths: []string{"-"}, Stdin: strings.NewReader(text), Namespace: "logging"})
}

func outline(p *Proposal) (text string) {
	for _, o := range p.Objects {
		text += fmt.Sprintf("%s at %d, ", o.Ref(), o.Line)
	}
	return text + fmt.Sprint(p.PassedOver)
}

func TestManifestsAreReadAsPeopleSaveAndPasteThem(t *testing.T) {
	asJSON := `{"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent", "namespace": "other"}}`
	fromJQ := asJSON + "\n" + strings.Replace(asJSON, "other", "more", 1)
	onWindows := "\ufeff" + strings.ReplaceAll(service+"---\n"+agent, "\n", "\r\n")
	for name, c := range map[string]struct{ text, want string }{
		"plain":   {agent, "logging/agent at 1, map[]"},
		"Windows": {onWindows, "logging/agent at 5, map[Service:1]"},
		"a chart": {"---\n# Source: off.yaml\n---\n# Source: ds.yaml\n" + agent, "logging/agent at 5, map[]"},
		"a chat":  {"```yaml\n" + agent + "```\n", "logging/agent at 2, map[]"},
		"a fence in a text": {
			service + "data: |\n  ```\n  an example\n  ```\n---\n" + agent, "logging/agent at 9, map[Service:1]",
		},
		"JSON":       {asJSON, "other/agent at 1, map[]"},
		"two JSONs":  {fromJQ, "other/agent at 1, more/agent at 2, map[]"},
		"a list":     {`{"apiVersion": "v1", "kind": "List", "items": [` + "\n" + asJSON + "]}", "other/agent at 2, map[]"},
		"twice":      {agent + "---\n" + agent, "logging/agent at 18, map[]"},
		"a namesake": {strings.Replace(agent, "apps/v1", "apps.kruise.io/v1alpha1", 1), "map[DaemonSet:1]"},
		"an anchor": {
			strings.NewReplacer("matchLabels: {", "matchLabels: &l {", "labels: {app: agent}", "labels: *l").Replace(agent),
			"logging/agent at 1, map[]",
		},
	} {
		p, err := readText(c.text)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := outline(p); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAnErrorNamesItsLine(t *testing.T) {
	changed := func(old, replacement string) string {
		return service + "---\n" + strings.Replace(agent, old, replacement, 1)
	}
	for text, want := range map[string]string{
		changed("nodeSelector", "nodeSelecter"):     ":16: Kubernetes has no field spec.template.spec.nodeSelecter",
		changed(`"true"`, "yes"):                    ":16: spec.template.spec.nodeSelector is a bool",
		changed("      containers", "\tcontainers"): ":18: this is not valid YAML",
		changed("  name: agent", "  labels: {}"):    ":5: this object has no metadata.name",
		changed("agent:1", "{{ .Values.image }}"):   "give the output of helm template",
		changed("DaemonSet", "Daemonset"):           ":5: Kubernetes has no kind Daemonset in apps/v1",
		changed("DaemonSet", "DeamonSet"):           ":5: Kubernetes has no kind DeamonSet",
		changed("apps/v1", "app/v1"):                ":5: Kubernetes has no kind DaemonSet in app/v1",
		"replicas: 3\n":                             ":1: this is no Kubernetes object",
		"# nothing\n":                               "standard input has no object",
	} {
		if _, err := readText(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAFolderIsReadAsKubectlReadsIt(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("agent.yml", agent)
	write("README.md", "Apply with care.")
	write("more/service.yaml", service)
	for recursive, want := range map[bool]string{false: "x/agent at 1, map[]", true: "x/agent at 1, map[Service:1]"} {
		p, err := Read(Sources{Paths: []string{dir}, Recursive: recursive, Namespace: "x"})
		if err != nil || outline(p) != want {
			t.Errorf("got %v, %v; want %s", p, err, want)
		}
	}
	write("kustomization.yaml", "resources: [agent.yml]")
	if _, err := Read(Sources{Paths: []string{dir}}); err == nil || !strings.Contains(err.Error(), "kubectl kustomize") {
		t.Error(err)
	}
}

type endlessComment struct{}

func (endlessComment) Read(p []byte) (int, error) { return copy(p, strings.Repeat("#", len(p))), nil }

func TestEndlessInputIsRefused(t *testing.T) {
	_, err := Read(Sources{Paths: []string{"-"}, Stdin: io.MultiReader(strings.NewReader(agent), endlessComment{})})
	if err == nil || !strings.Contains(err.Error(), "over the limit of 64") {
		t.Error(err)
	}
}

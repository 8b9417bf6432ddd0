//go:build unix

package cli

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"kubevitals/ui"
	"kubevitals/watch/source"
)

var update = flag.Bool("update", false, "rewrite the generated parts of docs")

// optionalSources returns their table in the manual, and the rules of their role.
func optionalSources() (table, rules string) {
	table = "\n| Source | Needs | Tells |\n|---|---|---|\n"
	for _, s := range source.All() {
		if !s.Optional() {
			continue
		}
		table += fmt.Sprintf("| `%s` | %s | %s |\n", s.Name, s.Rights(), s.Purpose)
		rules += fmt.Sprintf("- apiGroups: [%q]\n  resources: [%s]\n  verbs: [list, watch]\n", s.Group(), s.Resource)
		if s.ObjectName != "" {
			rules += fmt.Sprintf("  resourceNames: [%s]\n", s.ObjectName)
		}
	}
	return table, rules
}

func TestTheManualIsCurrent(t *testing.T) {
	const command = "go test ./ui/cli -run Manual -update"
	sources, role := optionalSources()
	for name, want := range map[string]string{
		"keys.md":     "\n" + ui.Manual(),
		"rules.md":    "\n" + expect(t, 0, "", "rules", "-o", "markdown"),
		"rights.md":   sources,
		"rights.yaml": role,
	} {
		mark := "<!-- The rest is generated: " + command + " -->\n"
		if strings.HasSuffix(name, ".yaml") {
			mark = "# The rest is generated: " + command + "\n"
		}
		page, err := os.ReadFile("../../docs/" + name)
		head, got, _ := strings.Cut(string(page), mark)
		if *update && err == nil {
			err = os.WriteFile("../../docs/"+name, []byte(head+mark+want), 0o600)
			got = want
		}
		if err != nil || got != want {
			t.Errorf("docs/%s is out of date (%v); run %s", name, err, command)
		}
	}
}

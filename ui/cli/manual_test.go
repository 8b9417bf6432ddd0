//go:build unix

package cli

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"kubevitals/diagnose/fixes"
	"kubevitals/ui"
	"kubevitals/ui/session"
	"kubevitals/watch/demo"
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

// commandReference describes the demo's contexts, and each command as its help does.
func commandReference() string {
	var text strings.Builder
	text.WriteString("\n| Context of the demo | Shows |\n|---|---|\n")
	for _, name := range demo.Contexts() {
		fmt.Fprintf(&text, "| `%s` | %s |\n", name, demo.Describe(name))
	}
	a := &app{Options: session.Options{Flags: genericclioptions.NewConfigFlags(false)}}
	root := a.rootCommand("kubevitals")
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		if cmd.Hidden {
			continue
		}
		fmt.Fprintf(&text, "\n## %s\n\n%s.\n\n```text\n%s\n", cmd.Name(), cmd.Short, cmd.UseLine())
		if flags := cmd.LocalFlags().FlagUsagesWrapped(helpWidth); flags != "" {
			text.WriteString("\n" + flags)
		}
		text.WriteString("```\n")
	}
	return text.String()
}

func TestTheManualIsCurrent(t *testing.T) {
	const command = "go test ./ui/cli -run Manual -update"
	sources, role := optionalSources()
	for name, want := range map[string]string{
		"commands.md": commandReference(),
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

// manualPages returns the text of the README and of each page of the manual, by its path.
func manualPages(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob("../../docs/*.md") // The pattern is valid.
	pages := map[string]string{}
	for _, path := range append(paths, "../../README.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(text)
	}
	return pages
}

// checkedExample captures the arguments that an example leaves out, and its commands with their output.
var checkedExample = regexp.MustCompile("(?s)<!-- output of:([^>]*)-->\n```console\n\\$ (.*?)\n```")

func TestTheManualsExamplesAreRealOutput(t *testing.T) {
	for path, page := range manualPages(t) {
		for _, example := range checkedExample.FindAllStringSubmatch(page, -1) {
			for part := range strings.SplitSeq(example[2], "\n$ ") {
				command, shown, _ := strings.Cut(part, "\n")
				args := strings.Fields(command + example[1])[1:]
				if _, got, _ := run("", args...); !matchesExample(got, shown) {
					t.Errorf("%s: %s now prints:\n%s", path, command, got)
				}
			}
		}
	}
}

// matchesExample reports whether the output is what the manual shows, where a line "..." stands for any lines.
func matchesExample(output, shown string) bool {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(shown+"\n"), `\.\.\.`+"\n", "(.*\n)*")
	return regexp.MustCompile("^" + pattern).MatchString(output)
}

var (
	localLink = regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInSlug = regexp.MustCompile(`[^a-z0-9 -]`)
)

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages := manualPages(t)
	for path, page := range pages {
		for _, link := range localLink.FindAllStringSubmatch(page, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			_, err := os.Stat(target)
			if err != nil || (link[2] != "" && !slices.Contains(anchorsOf(pages[target]), link[2])) {
				t.Errorf("%s: %s leads nowhere", path, link[0])
			}
		}
	}
}

func anchorsOf(page string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		slug := notInSlug.ReplaceAllString(strings.ToLower(match[1]), "")
		anchors = append(anchors, strings.ReplaceAll(slug, " ", "-"))
	}
	return anchors
}

func TestTheManualListsEveryRemedy(t *testing.T) {
	page := manualPages(t)["../../docs/remedies.md"]
	for _, id := range fixes.IDs() {
		if !strings.Contains(page, "`"+id+"`") {
			t.Errorf("docs/remedies.md lacks %s", id)
		}
	}
}

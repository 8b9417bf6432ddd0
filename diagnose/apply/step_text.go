package apply

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
	"kubevitals/watch/manifest"
	"kubevitals/watch/words"
)

// This file shows a step to the operator, as a diff and as kubectl commands.

func (s *step) diff() []string {
	switch s.Verb {
	case create:
		return []string{"+ " + s.String()}
	case remove, evict:
		return []string{fmt.Sprintf("- %s (UID %s)", s, words.Clip(s.UID, 8))}
	}
	lines := []string{fmt.Sprintf("  %s %s (UID %s)", s.Object.Kind, s.Object, words.Clip(s.UID, 8))}
	for _, c := range s.Changes {
		if c.IsTemplate() {
			lines = append(lines, templateDiff(c)...)
			continue
		}
		if c.Before != nil {
			lines = append(lines, diffLine("-", c, c.Before))
		}
		if c.After != nil {
			lines = append(lines, diffLine("+", c, c.After))
		}
	}
	return lines
}

// templateDiff shows a change of the whole template field by field. manifest.Diff gives lines such as "- path: value",
// whose paths start inside the template. A line with no sign is a remark, and has no path.
func templateDiff(c fixes.Change) []string {
	var lines []string
	for _, line := range manifest.Diff(c.Before, c.After) {
		sign := line[:1]
		text := line[1:]
		if sign != " " {
			text = strings.Replace(text, " ", " spec.template.", 1)
		}
		lines = append(lines, sign+"  "+text)
	}
	return lines
}

// diffLine shows one of a change's two values, masked as it would be within its object.
func diffLine(sign string, c fixes.Change, value any) string {
	if taint, ok := value.(map[string]any); ok && c.IsTaint() {
		return fmt.Sprintf("%s   spec.taints: %s", sign, words.Mask(taintText(taint)))
	}
	path := c.Path
	parent := path[max(0, len(path)-2)]
	field := path[len(path)-1]
	masked := manifest.Redact(parent, map[string]any{field: value}).(map[string]any)[field]
	text, _ := json.Marshal(masked) // It came from JSON.
	return fmt.Sprintf("%s   %s: %s", sign, strings.Join(path, "."), text)
}

// taintText writes a taint as kubectl takes it. An old kubectl needs the equals sign even if there is no value.
func taintText(taint map[string]any) string {
	return fmt.Sprintf("%v=%v:%v", taint["key"], cmp.Or(taint["value"], any("")), taint["effect"])
}

// withoutSecrets replaces each command whose JSON holds a secret or an environment value.
// Masking it would leave a command that writes the mask into the cluster.
func withoutSecrets(commands []string) []string {
	commands = slices.Clone(commands)
	for i, command := range commands {
		from := strings.IndexByte(command, '{')
		to := strings.LastIndexByte(command, '}')
		if from < 0 || to < from {
			continue
		}
		if object := command[from : to+1]; words.Mask(object) != object {
			commands[i] = "# This command is not shown, since it holds secrets or environment values."
		}
	}
	return commands
}

// commands gives the kubectl equivalent of a patch step, for when the fix has supplied no command.
func (s *step) commands(server watch.Server) (lines []string) {
	object := []string{strings.ToLower(s.Object.Kind), s.Object.Name}
	if s.Object.Namespace != "" {
		object = append(object, "-n", s.Object.Namespace)
	}
	patchCommand := func(kind string, body []byte) string {
		return server.Command(slices.Concat([]string{"patch"}, object, []string{"--type=" + kind, "-p", string(body)})...)
	}
	fields := map[string]any{}
	for _, c := range s.Changes {
		switch {
		case c.IsTaint():
			keyAndEffect := c.Path[2]   // A taint's path is spec, taints, "key:effect".
			taint := keyAndEffect + "-" // With a final dash, kubectl removes the taint.
			if t, ok := c.After.(map[string]any); ok {
				taint = taintText(t)
			}
			lines = append(lines, server.Command("taint", "node", s.Object.Name, taint))
		case c.IsTemplate():
			text, _ := json.Marshal([]operation{{"replace", templatePointer, c.After}}) // it came from JSON
			lines = append(lines, patchCommand("json", text))
		case !slices.Equal(c.Path, cordonPath):
			_ = unstructured.SetNestedField(fields, c.After, c.Path...) // the paths are distinct leaves
		case c.After == true:
			lines = append(lines, server.Command("cordon", s.Object.Name))
		default:
			lines = append(lines, server.Command("uncordon", s.Object.Name))
		}
	}
	if len(fields) > 0 {
		text, _ := json.Marshal(fields) // It came from JSON.
		lines = append(lines, patchCommand("merge", text))
	}
	return lines
}

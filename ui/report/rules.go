package report

import (
	"fmt"
	"io"

	"kubevitals/diagnose/rule"
)

// A ruleEntry is a rule in the JSON reference.
type ruleEntry struct {
	Name     string `json:"name"`
	Object   string `json:"object"`
	Holds    string `json:"holds"`
	Do       string `json:"do"`
	Patience string `json:"patience,omitempty"`
}

// WriteRules writes the rule reference in one of Formats.
func WriteRules(w io.Writer, rules []*rule.Rule, format string) error {
	switch format {
	case "json":
		entries := make([]ruleEntry, len(rules))
		for i, r := range rules {
			entries[i] = ruleEntry{Name: r.Name, Object: r.Object, Holds: r.Holds, Do: r.Do, Patience: r.Patience.String()}
		}
		return WriteJSON(w, map[string]any{"schema": Schema, "rules": entries})
	case "markdown":
		fmt.Fprint(w, "| Rule | About | Holds when | It waits | What to do |\n|---|---|---|---|---|\n")
		for _, r := range rules {
			PrintLine(w, "| `%s` | %s | %s | %s | %s |", r.Name, r.Object, r.Holds, r.Patience.String(), r.Do)
		}
	default:
		for _, r := range rules {
			fmt.Fprintf(w, "%s (%s)\n    Holds when %s.\n", r.Name, r.Object, r.Holds)
			if len(r.Patience) > 0 {
				fmt.Fprintf(w, "    It waits %s.\n", r.Patience)
			}
			fmt.Fprintf(w, "    %s\n", r.Do)
		}
	}
	return nil
}

package report

import (
	"fmt"
	"io"

	"kubevitals/diagnose"
)

// Rules writes the rule reference in one of Formats.
func Rules(w io.Writer, rules []diagnose.Rule, format string) error {
	switch format {
	case "json":
		return WriteJSON(w, map[string]any{"schema": Schema, "rules": rules})
	case "markdown":
		fmt.Fprint(w, "| Rule | About | Holds when | What to do |\n|---|---|---|---|\n")
		for _, r := range rules {
			Say(w, "| `%s` | %s | %s | %s |", r.Name, r.Object, r.Holds, r.Do)
		}
	default:
		for _, r := range rules {
			fmt.Fprintf(w, "%s (%s)\n    Holds when %s.\n    %s\n", r.Name, r.Object, r.Holds, r.Do)
		}
	}
	return nil
}

package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"kubevitals/diagnose/finding"
	"kubevitals/ui/session"
	"kubevitals/watch"
	"kubevitals/watch/recording"
)

// namesFile reports whether the argument is to be opened. People keep manifests in folders such as logging/fluentd,
// so one of those stays the name of a DaemonSet, unless it is written as a path.
func namesFile(arg string) bool {
	info, err := os.Stat(arg)
	if err != nil {
		return arg == "-" || strings.HasPrefix(arg, ".") || strings.HasPrefix(arg, "/")
	}
	first, rest, _ := strings.Cut(arg, "/")
	likeObject := first != "" && !strings.HasPrefix(first, ".") && rest != "" && !strings.HasSuffix(arg, "/")
	return !info.IsDir() || !likeObject
}

// openFile reports on logs. Anything else gets the dashboard or, with no terminal, the report of check.
func (a *app) openFile(cmd *cobra.Command, path string) (err error) {
	if a.Tape, err = session.OpenFile(path, a.Stdin); err != nil {
		return err
	}
	a.From = path
	v := verdict{format: "text", failOn: string(finding.Warning)}
	switch logs := onlyLogs(a.Tape); {
	case logs != nil:
		for _, note := range a.Tape.Notes() {
			a.progress("unread: " + note)
		}
		return a.reportLogs(a.logServer(path), nil, logs, v, nil)
	case isTerminal(a.stdout) && (path == "-" || isTerminal(a.Stdin)):
		return a.dashboard(cmd, nil, true)
	}
	return a.checkSource(v, 0)
}

// onlyLogs returns those of a dump that holds nothing else.
func onlyLogs(tape *recording.Tape) (logs []*watch.Log) {
	for o := range tape.Play(tape.To) {
		if o.Server != nil && (!o.Server.Still || o.Server.Dump != nil) {
			return nil
		}
		if o.Log != nil {
			logs = append(logs, o.Log)
		}
	}
	return logs
}

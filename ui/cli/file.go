package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"kubevitals/ui/session"
	"kubevitals/watch"
	"kubevitals/watch/recording"
)

// namesFile reports whether the argument is a file to open, and not an object. People keep manifests in folders such
// as logging/fluentd, so such an argument stays the name of a DaemonSet, unless it is written as a path.
func namesFile(arg string) bool {
	beginsAsPath := strings.HasPrefix(arg, ".") || strings.HasPrefix(arg, "/")
	info, err := os.Stat(arg)
	if err != nil {
		return arg == "-" || beginsAsPath
	}
	writtenAsPath := beginsAsPath || strings.HasSuffix(arg, "/")
	couldBeObject := strings.Contains(arg, "/") && !writtenAsPath
	return !info.IsDir() || !couldBeObject
}

// openFile handles "kubevitals FILE". A file with objects gets the dashboard, if there is a terminal. Any other gets
// a report.
func (a *app) openFile(cmd *cobra.Command, path string, flags dashboardFlags) error {
	if err := a.openTape(path); err != nil {
		return err
	}
	if a.hasTerminal() && readWithoutCluster(a.Tape) == nil {
		flags.noHistory = true
		return a.runDashboard(cmd, nil, flags) // No argument names an object to open.
	}
	return a.reportOnTape(defaultReportFlags())
}

// openTape reads a file once, for whichever command then shows it.
func (a *app) openTape(path string) (err error) {
	a.From = path
	a.Tape, err = session.OpenFile(path, a.Stdin)
	return err
}

// reportOnTape reports on the file that openTape has read: as logs does if it holds no objects, or else as check does.
func (a *app) reportOnTape(flags reportFlags) error {
	read := readWithoutCluster(a.Tape)
	if read == nil {
		return a.check(checkOptions{reportFlags: flags})
	}
	for _, note := range a.Tape.Notes() {
		a.progress("unread: " + note)
	}
	server := a.logServer(a.From)
	server.Lead = read.lead
	r := logReport(server, nil, read.logs, read.exams...) // No Node object goes with the logs.
	return a.writeReport(r, flags, nil)                   // No error has left the report incomplete.
}

// A withoutCluster is all that a file with no objects holds.
type withoutCluster struct {
	logs  []*watch.Log
	exams []*watch.Exam
	lead  *watch.Lead
}

// readWithoutCluster returns the content of an opened file (the tape). It is nil for a recording or a dump of objects.
func readWithoutCluster(tape *recording.Tape) *withoutCluster {
	var read withoutCluster
	for o := range tape.Play(tape.To) {
		switch {
		case o.Server != nil:
			isRecording := !o.Server.Still
			if isRecording || o.Server.Dump != nil {
				return nil
			}
			read.lead = o.Server.Lead
		case o.Log != nil:
			read.logs = append(read.logs, o.Log)
		case o.Exam != nil:
			read.exams = append(read.exams, o.Exam)
		}
	}
	return &read
}

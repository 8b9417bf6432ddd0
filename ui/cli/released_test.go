//go:build unix

package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"kubevitals/diagnose"
	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/fixes"
	"kubevitals/ui"
	"kubevitals/ui/report"
	"kubevitals/watch"
)

// A surface is all that a script can rely on, a line for each.
type surface struct{ sets.Set[string] }

func (s surface) add(format string, args ...any) { s.Insert(fmt.Sprintf(format, args...)) }

func (s surface) addCommand(cmd *cobra.Command) {
	s.add("command %s", cmd.CommandPath())
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		s.add("flag %s --%s %s", cmd.CommandPath(), f.Name, f.Value.Type())
		if f.Shorthand != "" {
			s.add("flag %s --%s is -%s", cmd.CommandPath(), f.Name, f.Shorthand)
		}
		if f.DefValue != "" && !filepath.IsAbs(f.DefValue) {
			s.add("flag %s --%s defaults to %s", cmd.CommandPath(), f.Name, f.DefValue)
		}
	})
	for _, sub := range cmd.Commands() {
		s.addCommand(sub)
	}
}

// addFields lists the JSON fields of one of our types, with the kind of each.
func (s surface) addFields(path string, t reflect.Type) {
	switch t.Kind() {
	case reflect.Pointer:
		s.addFields(path, t.Elem())
	case reflect.Slice, reflect.Array:
		s.addFields(path+"[]", t.Elem())
	case reflect.Map:
		s.addFields(path+"{}", t.Elem())
	case reflect.Struct:
		if t.PkgPath() != "" && !strings.HasPrefix(t.PkgPath(), "kubevitals") {
			s.add("json %s %s", path, t)
			return
		}
		for f := range t.Fields() {
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			switch {
			case f.Anonymous && name == "":
				s.addFields(path, f.Type)
			case f.IsExported() && name == "":
				s.addFields(path+"."+f.Name, f.Type)
			case f.IsExported() && name != "-":
				s.addFields(path+"."+name, f.Type)
			}
		}
	default:
		s.add("json %s %s", path, t.Kind())
	}
}

// addOutput lists the fields of a command's JSON.
func (s surface) addOutput(t *testing.T, args ...string) {
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for name, field := range value {
				walk(path+"."+name, field)
			}
		case []any:
			for _, item := range value {
				walk(path+"[]", item)
			}
		default:
			s.add("json %s %T", path, value)
		}
	}
	var document any
	status, stdout, stderr := run("", append(args, "-o", "json")...)
	if err := json.Unmarshal([]byte(stdout), &document); err != nil {
		t.Fatalf("%v: %v\n%s", args, err, stderr)
	}
	s.add("exit %s %d", args[0], status)
	walk(args[0], document)
}

func currentSurface(t *testing.T) surface {
	s := surface{sets.New[string]()}
	a := &app{}
	a.Flags = genericclioptions.NewConfigFlags(false)
	s.addCommand(a.rootCommand("kubevitals"))
	for _, rule := range diagnose.Rules() {
		s.add("rule %s", rule.Name)
	}
	for _, id := range fixes.IDs() {
		s.add("remedy %s", id)
	}
	for _, row := range regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(ui.Manual(), -1) {
		for _, key := range regexp.MustCompile("`[^`]+`").FindAllString(row, -1) {
			s.add("key %s", key)
		}
	}
	described := regexp.MustCompile(`.*fqName: "(\w+)".*variableLabels: (\{.*?\}).*`)
	metrics := []*prometheus.Desc{
		streamUpMetric, nodeCountMetric, worstLagMetric, nodeLagMetric, churnMetric, findingCountMetric,
	}
	for _, metric := range metrics {
		s.add("metric %s", described.ReplaceAllString(metric.String(), "$1$2"))
	}
	s.addFields("report", reflect.TypeFor[report.Report]())
	s.addFields("observation", reflect.TypeFor[watch.Observation]())
	s.addFields("journal", reflect.TypeFor[apply.Entry]())
	s.addOutput(t, "rules")
	s.addOutput(t, "check", "--from", sampleRecording)
	s.addOutput(t, "why", "logging/fluentd", "--from", sampleRecording)
	s.addOutput(t, "logs", "testdata/stall.log")
	for _, id := range findings(t, "--from", sampleRecording) {
		s.add("replayed %s", id)
	}
	return s
}

// Each file in testdata/released is the surface of one release, as that release's own code listed it.
func TestAllThatWasReleasedIsStillThere(t *testing.T) {
	current := currentSurface(t)
	if release := os.Getenv("KUBEVITALS_PIN"); release != "" {
		list := strings.Join(sets.List(current.Set), "\n") + "\n"
		if err := os.WriteFile(filepath.Join("testdata", "released", release+".txt"), []byte(list), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	releases, _ := filepath.Glob("testdata/released/*.txt")
	if len(releases) == 0 {
		t.Fatal("no release is pinned")
	}
	for _, release := range releases {
		list, err := os.ReadFile(release)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(list)) {
			if !current.Has(strings.TrimSpace(line)) {
				t.Errorf("%s has this, which is gone: %s", release, line)
			}
		}
	}
}

func TestAReleasedRecordingIsBlindToNothingNew(t *testing.T) {
	expect(t, 1, `"blind": \[\]`, "check", "--from", sampleRecording, "-o", "json")
}

// The release ac4eab6 recorded seven staged faults on a real control plane, and listed the findings in its recording.
func TestARecordingGivesTheFindingsThatItsReleaseFound(t *testing.T) {
	const sample = "../../watch/recording/testdata/format-1-ac4eab6"
	list, err := os.ReadFile(sample + ".findings")
	if err != nil {
		t.Fatal(err)
	}
	var replayed report.Report
	stdout := expect(t, 1, `"blind": \[\]`, "check", "--from", sample+".kvr", "-o", "json")
	if err := json.Unmarshal([]byte(stdout), &replayed); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, f := range replayed.Findings {
		got = append(got, f.ID)
	}
	if want := strings.Fields(string(list)); !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

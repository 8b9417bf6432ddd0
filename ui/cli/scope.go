package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"kubevitals/ui/report"
)

// A scope holds the flags that limit a report.
type scope struct {
	incident     int
	since, until moment
}

func (s *scope) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVar(&s.incident, "incident", 0, "report only the incident with this number in the report's table")
	flags.Var(&s.since, "since",
		"report only findings at or after this time: 03:12 or 2026-01-02 03:12 in UTC, or 30m before the end")
	flags.Var(&s.until, "until", "report only findings at or before this time")
	for _, other := range []string{"since", "until", "all-contexts"} {
		cmd.MarkFlagsMutuallyExclusive("incident", other)
	}
}

func (s *scope) limit(r *report.Report) error {
	switch {
	case s.incident != 0:
		return r.OnlyIncident(s.incident)
	case s.since != "" || s.until != "":
		since, _ := s.since.before(r.To)
		until, _ := s.until.before(r.To)
		return r.OnlyDuring(since, until)
	}
	return nil
}

// A moment is a flag's text, since its meaning depends on when the report ends.
type moment string

func (m moment) before(end time.Time) (time.Time, bool) {
	if ago, err := time.ParseDuration(string(m)); err == nil && ago >= 0 {
		return end.Add(-ago), true
	}
	return report.ParseTime(string(m), end.UTC())
}

func (m *moment) String() string { return string(*m) }

func (m *moment) Type() string { return "time" }

func (m *moment) Set(text string) error {
	*m = moment(text)
	if _, ok := m.before(time.Now()); !ok {
		return errors.New("give a time in UTC, as 03:12 or 2026-01-02 03:12, or a duration such as 30m")
	}
	return nil
}

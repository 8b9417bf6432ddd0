package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"kubevitals/ui/report"
)

// limitFlags holds the flags that limit a report.
type limitFlags struct {
	incident     int
	since, until momentFlag
}

func (l *limitFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVar(&l.incident, "incident", 0, "report only the incident with this number in the report's table")
	flags.Var(&l.since, "since",
		"report from this time on, with what is remembered: 03:12 or 2026-01-02 03:12 in UTC, or 30m before the end")
	flags.Var(&l.until, "until", "report only findings at or before this time")
	for _, other := range []string{"since", "until", "all-contexts"} {
		cmd.MarkFlagsMutuallyExclusive("incident", other)
	}
}

// lookBack is how far before that time --since reaches, or 0.
func (l *limitFlags) lookBack(now time.Time) time.Duration {
	since, _ := l.since.resolve(now)
	if since.IsZero() {
		return 0
	}
	return max(0, now.Sub(since))
}

// apply cuts the report down to the incident or the span that the flags ask for.
func (l *limitFlags) apply(r *report.Report) error {
	switch {
	case l.incident != 0:
		return r.OnlyIncident(l.incident)
	case l.since != "" || l.until != "":
		since, _ := l.since.resolve(r.To)
		until, _ := l.until.resolve(r.To)
		return r.OnlyDuring(since, until)
	}
	return nil
}

// A momentFlag is a time or a duration before the end. It is kept as text, since its meaning
// depends on when the report ends.
type momentFlag string

// resolve returns the time that the flag means in a report that ends at end. It is zero for an empty flag.
func (m momentFlag) resolve(end time.Time) (time.Time, bool) {
	if ago, err := time.ParseDuration(string(m)); err == nil && ago >= 0 {
		return end.Add(-ago), true
	}
	return report.ParseTime(string(m), end.UTC())
}

func (m *momentFlag) String() string { return string(*m) }

func (m *momentFlag) Type() string { return "time" }

func (m *momentFlag) Set(text string) error {
	*m = momentFlag(text)
	if _, ok := m.resolve(time.Now()); !ok {
		return errors.New("give a time in UTC, as 03:12 or 2026-01-02 03:12, or a duration such as 30m")
	}
	return nil
}

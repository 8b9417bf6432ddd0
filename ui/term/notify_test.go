package term

import "testing"

func TestANotificationSuitsTheTerminalAndStaysText(t *testing.T) {
	for term, want := range map[string]string{
		"xterm-256color": "\x1b]9;kubevitals a,b?c\a",
		"foot":           "\x1b]777;notify;kubevitals;a,b?c\a",
		"tmux-256color":  "\x1bPtmux;\x1b\x1b]9;kubevitals a,b?c\a\x1b\\",
		"linux":          "",
	} {
		env := func(name string) string { return map[string]string{"TERM": term}[name] }
		if got := notificationSequence(env, "a;b\a\x1b[2Jc"); got != want {
			t.Errorf("on %s: got %q, want %q", term, got, want)
		}
	}
}

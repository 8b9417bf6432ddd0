package nodelog

import (
	"fmt"
	"strings"
	"testing"

	"kubevitals/watch"
)

func TestANewHostnameIsTheSameMachineOnlyIfSomethingCarriesOn(t *testing.T) {
	line := func(second int, host, unit, message string) string {
		return fmt.Sprintf("Mar  4 10:00:%02d %s %s: %s\n", second, host, unit, message)
	}
	klog := func(second int, host string, pid int, message string) string {
		return line(second, host, fmt.Sprintf("kubelet[%d]", pid),
			fmt.Sprintf("I0304 10:00:%02d.000000 %d kubelet_node_status.go:78] %s", second, pid, message))
	}
	registers := func(second int, host string, pid int) string {
		return klog(second, host, pid, fmt.Sprintf("%q node=%q", "Successfully registered node", host))
	}
	runtime := func(second int, host string) string {
		return line(second, host, "containerd[300]", `level=info msg="StartContainer returns successfully"`)
	}
	stop := func(second int, host string) string {
		return line(second, host, "systemd[1]", "Stopping kubelet.service - kubelet...")
	}
	const one, two = "worker-2 (was worker);", "worker;worker-2;"
	for name, c := range map[string]struct{ between, after, want string }{
		"the old kubelet says goodbye": {
			klog(10, "worker-2", 500, `"Shutting down controller"`), "", one,
		},
		"systemd stops the old kubelet": {stop(10, "worker-2"), "", one},
		"another restart is pasted":     {"$ ssh worker-2 journalctl\n" + stop(10, "worker-2"), "", two},
		"the runtime runs on":           {runtime(5, "worker"), runtime(30, "worker-2"), one},
		"journalctl marks a boot":       {"-- Boot 0123456789abcdef0123456789abcdef --\n", "", one},
		"another machine follows":       {"", "", two},
		"a clone has the same PIDs":     {runtime(5, "worker") + runtime(6, "worker-2"), runtime(30, "worker"), two},
		"a clone boots just after it": {
			runtime(5, "worker") + line(6, "worker-2", "kernel", "Linux version 6.1") + runtime(7, "worker-2"), "", two,
		},
	} {
		var got strings.Builder
		before := klog(0, "worker", 500, `"Starting kubelet"`) + registers(1, "worker", 500)
		for _, l := range readAll(t, before+c.between+registers(20, "worker-2", 900)+c.after) {
			got.WriteString(l.Node)
			for _, f := range l.Facts {
				if f.Kind == watch.NewName {
					fmt.Fprintf(&got, " (was %s)", f.Old)
				}
			}
			got.WriteString(";")
		}
		if got.String() != c.want {
			t.Errorf("%s: got %s, want %s", name, &got, c.want)
		}
	}
}

func TestANewNameShowsAcrossARotation(t *testing.T) {
	registers := func(second, node string) string {
		return fmt.Sprintf("Mar  4 10:00:%s worker kubelet[5]: I0304 10:00:%[1]s.000000 5 kubelet_node_status.go:78] "+
			"%q node=%q\n", second, "Successfully registered node", node)
	}
	for name, want := range map[string]int{"worker": 0, "worker.example": 1} {
		r := Reader{Now: now}
		for i, text := range []string{registers("30", name), registers("01", "worker")} {
			if err := r.Read(fmt.Sprint("syslog.", i), strings.NewReader(text)); err != nil {
				t.Fatal(err)
			}
		}
		if logs := r.Logs(); len(logs) != 1 || len(logs[0].Facts) != want {
			t.Errorf("as %s: got %+v", name, logs[0])
		}
	}
}

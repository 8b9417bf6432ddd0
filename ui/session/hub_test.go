package session

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"

	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/tools/clientcmd"

	"kubevitals/ui/settings"
	"kubevitals/watch/lab"
)

func TestTwoHundredSwitchesLeaveGoroutinesAndMemoryLevel(t *testing.T) {
	p := lab.Start(t, lab.Middle, lab.Options{Bare: true})
	p.Listen = false // or the played kubelets' connections would be counted as ours
	p.Pool("n", 5)
	config, err := clientcmd.LoadFromFile(p.Kubeconfig(lab.Admin))
	if err != nil {
		t.Fatal(err)
	}
	const contexts = maxKept + 3
	for i := range contexts {
		config.Contexts[strconv.Itoa(i)] = config.Contexts[p.ContextName()]
	}
	flags := genericclioptions.NewConfigFlags(false)
	*flags.KubeConfig = filepath.Join(t.TempDir(), "config")
	err = clientcmd.WriteToFile(*config, *flags.KubeConfig)
	hub, hubErr := NewHub(Options{Flags: flags, Settings: &settings.Settings{}, Rewind: true})
	if err = errors.Join(err, hubErr); err != nil {
		t.Fatal(err)
	}
	defer hub.Close()
	visit := func(name string, stay bool) *Session {
		s, err := hub.OpenInFront(name)
		hub.KeepOnly(name)
		if err != nil {
			t.Fatal(err)
		}
		if stay {
			lab.Await(t, func() error { return s.WaitUntilLoaded(t.Context(), func(string) {}) })
		}
		return s
	}
	level := func(switches int) (goroutines int, heap uint64) {
		for i := range switches {
			visit(strconv.Itoa(i%contexts), i%3 != 1 || i > switches-contexts)
		}
		var m runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&m)
		return runtime.NumGoroutine(), m.HeapAlloc
	}
	goroutines, heap := level(3 * contexts)
	level(200)
	lab.Await(t, func() error {
		if now, nowHeap := level(0); now > goroutines+5 || nowHeap > heap+heap/2+8<<20 {
			return fmt.Errorf("from %d goroutines and %d bytes to %d and %d", goroutines, heap, now, nowHeap)
		}
		return nil
	})

	before := visit("0", true).Latest()
	visit("1", true)
	if after := visit("0", true).Latest(); !after.Began.Equal(before.Began) || len(after.Gaps) != len(before.Gaps)+1 {
		t.Errorf("coming back, the history began %v with gaps %v", after.Began, after.Gaps)
	}
}

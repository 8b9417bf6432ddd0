//go:build linux

package ui_test

import (
	"bytes"
	"encoding/binary"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch/lab"
)

const password = "hunter2xyzzy"

// TestNoOutputHoldsASecret has passwords in a condition, an event, a pod's status and a template.
func TestNoOutputHoldsASecret(t *testing.T) {
	t.Parallel()
	p := lab.Start(t, lab.New, lab.Options{})
	home := t.TempDir()
	kubelets := p.Pool("shop", 2)
	kubelets[0].OnPod(func(pod *corev1.Pod) bool {
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", RestartCount: 9}}
		pod.Status.ContainerStatuses[0].State.Waiting = &corev1.ContainerStateWaiting{
			Reason: "ErrImagePull", Message: "cannot pull from https://ci:" + password + "@registry.example/agent",
		}
		return true
	})
	p.DaemonSet("shop", "agent", func(s *corev1.PodSpec) { s.Containers[0].Args = []string{"--password", password} })
	kubelets[1].Condition(corev1.NodeReady, corev1.ConditionFalse, "Odd", "SECRET_KEY_BASE="+password+" is refused")
	p.RecordWarning(corev1.ObjectReference{Kind: "Node", Name: "shop-2"}, "HookFailed",
		"mysql --password="+password+" failed")

	env := pagedTo(t, p, filepath.Join(home, "alerts"))
	s := launch(t, home, env)
	s.Expect(`shop-2 .*SECRET_KEY_BASE=\[masked\]`, "shop/agent")
	s.press("/shop-2"+enter+enter, "Evidence", `password=\[masked\]`)
	s.press("d", "Conditions|Labels")
	s.press(esc+":ds"+enter, "▶ shop/agent")
	s.press("y", "kind: DaemonSet")
	s.press("/masked"+enter, `\[masked\]`)
	s.press(ctrlS, `Saved .*\.kvr`)
	s.press("R", `Saved .*\.md`)
	awaitEvent(t, filepath.Join(home, "alerts"), "begin node-not-ready")
	s.quit()
	outputs := map[string][]byte{"the screen": s.Output()}

	for _, command := range []string{"check --for 0s", "check --for 0s -o json", "why shop/agent", "fix node/shop-2"} {
		outputs[command] = output(home, env, strings.Fields(command)...)
	}
	if pull := outputs["why shop/agent"]; !bytes.Contains(pull, []byte("[masked]@registry.example")) {
		t.Errorf("the pull error is not shown: %s", pull)
	}
	err := filepath.WalkDir(home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		outputs[path] = unpacked(t, content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range outputs {
		if at := bytes.Index(text, []byte(password[:7])); at >= 0 {
			t.Errorf("%s holds %q", name, text[max(0, at-60):at+7])
		}
	}
}

// The sample is a released program's recording, with the password in a condition and an event.
func TestAnOlderRecordingIsMaskedWhenItIsReadAndSaved(t *testing.T) {
	t.Parallel()
	sample, _ := filepath.Abs("../watch/recording/testdata/format-1-unmasked.kvr")
	content, err := os.ReadFile(sample)
	if err != nil || !bytes.Contains(unpacked(t, content), []byte(password)) {
		t.Fatalf("the sample has no password (%v)", err)
	}
	home := t.TempDir()
	s := launch(t, home, nil, "--from", sample)
	s.Expect(`\[masked\]`)
	s.press(ctrlS, `Saved .*\.kvr`)
	s.quit()
	saved, _ := filepath.Glob(filepath.Join(home, "*.kvr"))
	content, err = os.ReadFile(saved[0])
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range [][]byte{unpacked(t, content), output(home, nil, "check", "--from", sample, "-o", "markdown")} {
		keepsName := bytes.Contains(text, []byte("SECRET_KEY_BASE=")) || bytes.Contains(text, []byte(`SECRET\_KEY\_BASE=`))
		if bytes.Contains(text, []byte(password)) || !keepsName {
			t.Errorf("got %s", text)
		}
	}
}

// unpacked returns the text in a recording, by its documented format. Any other file is returned as it is.
func unpacked(t *testing.T, content []byte) []byte {
	chunks, isRecording := bytes.CutPrefix(content, []byte("kubevitals recording 1\n"))
	if !isRecording {
		return content
	}
	const header = 20
	var streams [][]byte
	for len(chunks) >= header {
		if isKey := chunks[3]&1 != 0; isKey {
			streams = append(streams, nil)
		}
		end := header + binary.BigEndian.Uint32(chunks[12:])
		streams[len(streams)-1] = append(streams[len(streams)-1], chunks[header:end]...)
		chunks = chunks[end:]
	}
	var text bytes.Buffer
	for _, stream := range streams {
		decoder, err := zstd.NewReader(bytes.NewReader(stream))
		if err != nil {
			t.Fatal(err)
		}
		_, _ = text.ReadFrom(decoder) // a recording's streams have no end mark
		decoder.Close()
	}
	if !bytes.Contains(text.Bytes(), []byte("shop-2")) {
		t.Errorf("a recording unpacks to %q", text.String())
	}
	return text.Bytes()
}

package dump

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"sigs.k8s.io/yaml"

	"kubevitals/watch"
)

const (
	nodeA = `{"apiVersion":"v1","kind":"Node","metadata":{"name":"a","uid":"a","creationTimestamp":"2019-05-01T10:00:00Z"},
		"status":{"conditions":[{"type":"Ready","status":"True","lastHeartbeatTime":"2019-05-02T10:00:00Z"}]}}`
	// Its clock is a year ahead.
	nodeB = `{"apiVersion":"v1","kind":"Node","metadata":{"name":"b","uid":"b"},` +
		`"status":{"conditions":[{"type":"Ready","status":"True","lastHeartbeatTime":"2020-05-02T10:00:00Z"}]}}`
	agent = `{"apiVersion":"extensions/v1beta1","kind":"DaemonSet","metadata":{"name":"agent","namespace":"ns",` +
		`"uid":"d"},"spec":{"templateGeneration":3}}`
	other = `{"apiVersion":"config.openshift.io/v1","kind":"Node","metadata":{"name":"cluster"}}`
	want  = "2019-05-02T10:00:00Z: node a, node b, agent 3"
)

var (
	items = []string{nodeA, nodeB, agent, other}
	list  = `{"apiVersion":"v1","items":[` + strings.Join(items, ",") + `],"kind":"List"}`
)

func pretty(text string) string {
	var out bytes.Buffer
	_ = json.Indent(&out, []byte(text), "", "    ")
	return out.String() + "\n"
}

func toYAML(text string) string {
	out, _ := yaml.JSONToYAML([]byte(text))
	return string(out)
}

// each formats every item, and joins them.
func each(format func(string) string, between string) string {
	var parts []string
	for _, item := range items {
		parts = append(parts, format(item))
	}
	return strings.Join(parts, between)
}

func zipped(text string) string {
	var out bytes.Buffer
	z := gzip.NewWriter(&out)
	fmt.Fprint(z, text)
	_ = z.Close()
	return out.String()
}

func inXZ(text string) string {
	var out bytes.Buffer
	z, _ := xz.NewWriter(&out)
	fmt.Fprint(z, text)
	_ = z.Close()
	return out.String()
}

func inZstd(text string) string { return string(zstd.EncodeTo(nil, []byte(text))) }

func inZip(name, text string) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	w, _ := archive.Create(name)
	fmt.Fprint(w, text)
	_ = archive.Close()
	return out.String()
}

// tarred returns a tar archive. The arguments are each file's name and then its content.
func tarred(files ...string) string {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for pair := range slices.Chunk(files, 2) {
		_ = archive.WriteHeader(&tar.Header{Name: pair[0], Size: int64(len(pair[1]))})
		fmt.Fprint(archive, pair[1])
	}
	_ = archive.Close()
	return out.String()
}

// gist reads a text as a dump, and returns its date, objects and notes on one line, or the error.
func gist(text string) string {
	d, err := Read("dump", strings.NewReader(text), time.Date(2019, 6, 1, 0, 0, 0, 0, time.UTC))
	if err != nil {
		return err.Error()
	}
	var parts []string
	for _, o := range d.Observations {
		switch {
		case o.Node != nil:
			parts = append(parts, "node "+o.Node.Name)
		case o.DaemonSet != nil:
			parts = append(parts, fmt.Sprint(o.DaemonSet.Name, " ", o.DaemonSet.Generation))
		case o.Pod != nil:
			parts = append(parts, fmt.Sprintf("pod %s %q", o.Pod.Phase, o.Op))
		case o.Log != nil:
			parts = append(parts, "log of "+o.Log.Node)
		}
	}
	return d.At.Format(time.RFC3339) + ": " + strings.Join(append(parts, d.Notes...), ", ")
}

// savings are the things that happen to a text on its way to us.
var savings = map[string]func(string) string{
	"as it is": func(s string) string { return s },
	"windows":  func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
	"old mac":  func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
	"prompt": func(s string) string {
		return "[root@master ~]# oc get all\nWarning: deprecated\n" + s + "[root@master ~]# "
	},
	"ticket":   func(s string) string { return "Here it is:\n```yaml\n" + s + "```\nThanks" },
	"indented": func(s string) string { return "output:\n    " + strings.ReplaceAll(s, "\n", "\n    ") },
	"quoted":   func(s string) string { return "You wrote:\n> " + strings.ReplaceAll(s, "\n", "\n> ") },
	"web page": func(s string) string { return strings.ReplaceAll(s, "  ", "\u00a0 ") },
	"spaced":   func(s string) string { return strings.ReplaceAll(s, "\n", " \n\n") },
	"coloured": func(s string) string { return strings.ReplaceAll(s, "\n", "\x1b[0m\n\x1b[1;32m") },
	"tabs": func(s string) string {
		return regexp.MustCompile(`(?m)^(  )+`).ReplaceAllStringFunc(s, func(m string) string {
			return strings.Repeat("\t", len(m)/2)
		})
	},
	"powershell": func(s string) string {
		out, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+strings.ReplaceAll(s, "\n", "\r\n"))))
		return string(out)
	},
	"gzip":   zipped,
	"tar.gz": func(s string) string { return zipped(tarred("../x/all.yaml", s, "x/pod/logs.txt", "kind: Node")) },
	"tar.xz": func(s string) string { return inXZ(tarred("sos/kubectl_get_.all", s)) },
	"zip":    func(s string) string { return inZip("dump/all.json", s) },
	"a zstd in a zip in a tar.gz": func(s string) string {
		return zipped(tarred("nodes/a.zip", inZip(`dump\all.txt.zst`, inZstd(s))))
	},
}

func TestADumpReadsTheSameHoweverItWasSaved(t *testing.T) {
	forms := map[string]string{
		"json": pretty(list), "yaml": toYAML(list), "documents": each(toYAML, "---\n"),
		"appended": each(toYAML, "$ kubectl get -o yaml\n"),
		"watch":    each(func(item string) string { return pretty(`{"type":"ADDED","object":` + item + `}`) }, ""),
		"cluster-info dump": each(pretty, "==== START logs for container c of pod ns/p ====\n{ not JSON\nkind: Node\n"+
			"==== END logs for container c of pod ns/p ====\n"),
	}
	for form, text := range forms {
		for saving, save := range savings {
			if got := gist(save(text)); got != want {
				t.Errorf("%s, %s: got %s", form, saving, got)
			}
		}
	}
}

func TestOddDumps(t *testing.T) {
	pod := func(version int, phase string) string {
		return fmt.Sprintf(`{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p","uid":"p","resourceVersion":"%d"},`+
			`"status":{"phase":%q}}`+"\n", version, phase)
	}
	for name, c := range map[string][2]string{
		"a damaged YAML value": {strings.Replace(toYAML(list), "uid: b", "uid: [b", 1), `node a, node b, agent 3$`},
		"a damaged YAML item": {
			strings.Replace(toYAML(list), "    name: b", "   name: b", 1),
			`node a, agent 3, dump: the object at line 14 is damaged`,
		},
		"a lost quote in JSON": {strings.Replace(pretty(list), `"name": "b"`, `"name": b`, 1), `node a, node b, agent 3$`},
		"a damaged JSON item": {
			strings.Replace(pretty(list), `"name": "b"`, `"name": "b`, 1),
			`node a, agent 3, dump: the object at line 22 is damaged`,
		},
		"JSON cut off, and then more": {
			pretty(list)[:strings.Index(pretty(list), `"name": "b"`)] + "\n" + pretty(agent),
			`node a, agent 3, dump: damaged or cut`,
		},
		"a kind that we do not know, between ours": {
			toYAML(nodeA) + "apiVersion: v1\ndata:\n  a: b\nkind: ConfigMap\nrules: []\n" + toYAML(agent), `node a, agent 3$`,
		},
		"a key that we do not know": {strings.Replace(toYAML(nodeA), "status:\n", "novel: 1\nstatus:\n", 1),
			`^2019-05-02.*a$`},
		"items that share an anchor": {
			"kind: List\nitems:\n- &n {kind: Node, metadata: {name: a}}\n- <<: *n\n  metadata: {name: b}\n", `node a, node b$`,
		},
		"a bare array with no kinds": {
			`[{"metadata":{"name":"a"},"status":{"nodeInfo":{}}},{"metadata":{"name":"x"},"usage":{}},` +
				`{"metadata":{"name":"p"},"spec":{"containers":[]},"status":{"phase":"Running"}}]`,
			`: node a, pod Running "listed"$`,
		},
		"a table and a log": {
			"NAME STATUS AGE\na NotReady 4d\n\nMay  2 09:00:00 a kubelet[1]: working\n",
			`^2019-05-02T09:00:00Z: node a, log of a$`,
		},
		"a node cut off in its status": {
			"kind: Node\nmetadata: {name: a}\nstatus:\n  allocatable: {cpu: 2}\n", `Z: dump: .* node a is cut off before`,
		},
		"a garbled kind": {"kind: Node.\nmetadata: {name: a}\nstatus: {nodeInfo: {}}\n", `node a$`},
		"a script's own spelling": {
			"kind: Node\nmetadata: {name: a}\nstatus:\n  conditions:\n" +
				"  - {type: Ready, status: true, lastHeartbeatTime: 2019-05-02 12:00:00+02:00}\n", `^2019-05-02T10:00:00Z: node a$`,
		},
		"prose": {"The node is: broken\nkind: of\n", "found no Kubernetes object"},
		"YAML cut off": {
			toYAML(list)[:strings.Index(toYAML(list), "uid: b")], `node a, dump: the list is cut off in the object at line 14`,
		},
		"JSON cut off": {
			pretty(list)[:strings.Index(pretty(list), `"agent"`)], `node a, node b, dump: damaged or cut off`,
		},
		"a typed list": {
			`{"kind":"NodeList","apiVersion":"v1","items":[{"metadata":{"name":"a"}}]}`, "node a",
		},
		"kubectl 1.9's cluster-info dump": {
			`{"selfLink":"/api/v1/nodes","Items":[{"name":"a","selfLink":"/api/v1/nodes/a","Spec":{}}]}`, "node a",
		},
		"a watch": {
			pod(9, "Failed") + pod(9, "Failed") + pod(10, "Succeeded") + pod(8, "Running"),
			`pod Failed "listed", pod Succeeded ""$`,
		},
		"a must-gather": {tarred(
			"mg/cluster-scoped-resources/core/nodes/a.yaml", toYAML(nodeA),
			"mg/namespaces/ns/apps/daemonsets.yaml", toYAML(agent),
			"mg/nodes/a/a_logs_kubelet.gz",
			zipped("May 02 09:00:00.1 a kubenswrapper[1]: I0502 09:00:00.000000 1 kubelet.go:1] hello\n"),
		), "node a, agent 3, log of a$"},
	} {
		if got := gist(c[0]); !regexp.MustCompile(c[1]).MatchString(got) {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestADumpOfAClusterThatCanCreateNoPod(t *testing.T) {
	for status, want := range map[string]watch.State{"0": watch.Live, "1": watch.Missing} {
		d, err := Read("-", strings.NewReader(`{"apiVersion":"apps/v1","kind":"DaemonSet","metadata":{"name":"d"},`+
			`"status":{"desiredNumberScheduled":2,"currentNumberScheduled":`+status+"}}\n"+
			`{"apiVersion":"v1","kind":"Event","metadata":{"name":"e"},"involvedObject":{"kind":"DaemonSet","name":"d"},`+
			`"lastTimestamp":"2026-03-04T10:00:00Z"}`), time.Now())
		if err != nil || d.At.Format(time.DateOnly) != "2026-03-04" {
			t.Errorf("it is dated %v: %v", d.At, err)
		}
		for _, o := range d.Observations {
			if s := o.Status; s != nil && s.Stream == watch.Pods && s.State != want {
				t.Errorf("with %s scheduled, pods are %v", status, s.State)
			}
		}
	}
}

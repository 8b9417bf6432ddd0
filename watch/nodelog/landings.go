package nodelog

import (
	"regexp"
	"slices"

	"kubevitals/watch"
)

// This file notes which pods came to the node, and when. A pod that harmed its node has often been deleted since, and
// then only the log names it.

// maxLandings is how many of a machine's latest pods are kept.
const maxLandings = 200

// sandboxStarts find the pod in the line with which containerd 1, containerd 2 and CRI-O begin its first sandbox.
var sandboxStarts = []*regexp.Regexp{
	regexp.MustCompile(`RunPodSandbox for &PodSandboxMetadata{Name:(?P<name>[a-z0-9.-]+),Uid:[^,]*,` +
		`Namespace:(?P<namespace>[a-z0-9-]+),Attempt:0,}\W*$`),
	regexp.MustCompile(`RunPodSandbox for name:\W+(?P<name>[a-z0-9.-]+)\W+uid:\S+\s+` +
		`namespace:\W+(?P<namespace>[a-z0-9-]+)\W*$`),
	regexp.MustCompile(`Running pod sandbox: (?P<namespace>[a-z0-9-]+)/(?P<name>[a-z0-9.-]+)/POD`),
}

// noteLanding takes an entry of information, which may tell of a new pod.
func (m *machine) noteLanding(e *entry) {
	if !begins(e.message, `msg="RunPodSandbox for`, `msg="Running pod sandbox`) || contains(e.message, "returns sandbox") {
		return
	}
	for _, pattern := range sandboxStarts {
		if found := pattern.FindSubmatch(e.message); found != nil {
			m.addLanded(&watch.Pod{
				Namespace: string(found[pattern.SubexpIndex("namespace")]), Name: string(found[pattern.SubexpIndex("name")]),
				Created: e.at,
			})
		}
	}
}

// addLanded keeps the pod, unless it is known. A runtime tries a sandbox again and again if that fails.
func (m *machine) addLanded(pod *watch.Pod) {
	landed := m.log.Landed
	if !slices.ContainsFunc(landed, func(p *watch.Pod) bool { return p.Ref() == pod.Ref() }) {
		m.log.Landed = append(landed[max(0, len(landed)-maxLandings+1):], pod)
	}
}

package pasted

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch/words"
)

var toleration = regexp.MustCompile(`^([\w./-]*)(?:=([^: ]*))?(?::(\w+))?(?: ?for (\d+)s)?$`)

// podSpec reads what a pod and a DaemonSet's template have in common. The status has only the containers'.
func (d *description) podSpec() (spec corev1.PodSpec, status corev1.PodStatus) {
	spec.InitContainers, status.InitContainerStatuses = containers(d.parts["Init Containers"])
	spec.Containers, status.ContainerStatuses = containers(d.parts["Containers"])
	spec.NodeSelector = labels(d.parts["Node-Selectors"]...)
	spec.PriorityClassName = d.value("Priority Class Name", "PriorityClassName")
	if class := d.value("Runtime Class Name"); class != "" {
		spec.RuntimeClassName = &class
	}
	for _, line := range d.parts["Tolerations"] {
		m := toleration.FindStringSubmatch(squeeze(strings.Replace(line, "op=Exists", "", 1)))
		if m == nil {
			continue
		}
		// Old kubectls print no operator, so the value has to tell.
		t := corev1.Toleration{
			Key: m[1], Value: m[2], Effect: corev1.TaintEffect(m[3]),
			Operator: words.Either(m[2] == "", corev1.TolerationOpExists, corev1.TolerationOpEqual),
		}
		if m[4] != "" {
			t.TolerationSeconds = new(int64(number(m[4])))
		}
		spec.Tolerations = append(spec.Tolerations, t)
	}
	for _, line := range d.parts["Volumes"] {
		var v corev1.Volume
		switch key, value, _ := strings.Cut(line, ": "); key {
		case "Path":
			v.HostPath = &corev1.HostPathVolumeSource{Path: value}
		case "ClaimName":
			v.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: value}
		default:
			continue
		}
		spec.Volumes = append(spec.Volumes, v)
	}
	return spec, status
}

// containers cuts the lines at each container's name, which is the one before its ID or, in a template, its image.
func containers(lines []string) (specs []corev1.Container, statuses []corev1.ContainerStatus) {
	var starts []int
	for i := 1; i < len(lines); i++ {
		name, alone := strings.CutSuffix(lines[i-1], ":")
		if key, _, _ := strings.Cut(lines[i], ":"); alone && named(name) != "" && (key == "Container ID" || key == "Image") {
			starts = append(starts, i-1)
		}
	}
	starts = append(starts, len(lines))
	for i, start := range starts[:len(starts)-1] {
		spec, status := container(lines[start:starts[i+1]])
		specs, statuses = append(specs, spec), append(statuses, status)
	}
	return specs, statuses
}

func container(lines []string) (c corev1.Container, s corev1.ContainerStatus) {
	c.Name = strings.TrimSuffix(lines[0], ":")
	parts, last := map[string][]string{}, ""
	for _, line := range lines[1:] {
		switch key, value, _ := strings.Cut(line, ":"); key {
		case "Image", "Host Port", "Host Ports", "State", "Last State", "Ready", "Restart Count", "Limits", "Requests",
			"Command", "Args", "Liveness", "Readiness", "Startup", "Environment", "Environment Variables", "Mounts", "QoS Tier":
			if parts[key] == nil {
				last, line = key, strings.TrimSpace(value)
			}
		}
		parts[last] = append(parts[last], line)
	}
	first := func(key string) string { return append(parts[key], "")[0] }
	c.Image, c.Command, c.Args = first("Image"), parts["Command"], parts["Args"]
	c.Resources.Limits, c.Resources.Requests = quantities(parts["Limits"]), quantities(parts["Requests"])
	for port := range strings.SplitSeq(cmp.Or(first("Host Port"), first("Host Ports")), ", ") {
		if digits, protocol, _ := strings.Cut(port, "/"); number(digits) > 0 {
			protocol, _, _ = strings.Cut(protocol, " ") // its name may follow
			c.Ports = append(c.Ports, corev1.ContainerPort{HostPort: number(digits), Protocol: corev1.Protocol(protocol)})
		}
	}
	return c, corev1.ContainerStatus{
		Name: c.Name, Image: c.Image, RestartCount: number(first("Restart Count")),
		State: state(parts["State"]), LastTerminationState: state(parts["Last State"]),
		Ready: first("Ready") == "True" || first("Ready") == "" && first("State") == "Running",
	}
}

func state(lines []string) (s corev1.ContainerState) {
	if len(lines) == 0 {
		return s
	}
	fields, last := map[string]string{}, ""
	for _, line := range lines[1:] {
		switch key, value, _ := strings.Cut(line, ":"); key {
		case "Reason", "Message", "Exit Code", "Signal", "Started", "Finished":
			last, fields[key] = key, strings.TrimSpace(value)
		default:
			if last == "Message" && len(fields[last]) < maxLine {
				fields[last] += "\n" + line
			}
		}
	}
	switch lines[0] {
	case "Running":
		s.Running = &corev1.ContainerStateRunning{StartedAt: date(fields["Started"])}
	case "Waiting":
		s.Waiting = &corev1.ContainerStateWaiting{Reason: fields["Reason"], Message: fields["Message"]}
	case "Terminated":
		code, _ := strconv.ParseInt(fields["Exit Code"], 10, 32) // Windows has negative ones
		s.Terminated = &corev1.ContainerStateTerminated{
			Reason: fields["Reason"], Message: fields["Message"], ExitCode: int32(code),
			StartedAt: date(fields["Started"]), FinishedAt: date(fields["Finished"]),
		}
	}
	return s
}

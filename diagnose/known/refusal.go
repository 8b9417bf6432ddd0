package known

import (
	"regexp"
	"slices"
	"strings"
)

// A Refusal is a reason for which admission turns a pod away.
// In its texts, $1 is what the pattern found and $ns the namespace.
type Refusal struct {
	Pattern        *regexp.Regexp
	Means, Advice  string
	Kubectl        []string
	Source, Sample string
}

var refusals = []Refusal{
	{
		Pattern: regexp.MustCompile(`violates PodSecurity "([^"]+)"`),
		Means:   "the namespace's PodSecurity level $1 forbids them",
		Advice:  "If this DaemonSet is to have the host's resources, allow that in its namespace",
		Kubectl: []string{"label", "namespace", "$ns", "pod-security.kubernetes.io/enforce=privileged", "--overwrite"},
		Source:  "the PodSecurity admission plugin",
		Sample:  `violates PodSecurity "baseline:latest": host namespaces (hostPID=true)`,
	},
	{
		Pattern: regexp.MustCompile(`against any (security context constraint|pod security policy)`),
		Means:   "no $1 allows them",
		Advice:  "Grant its service account one that does",
		Kubectl: []string{"get", "rolebindings", "-n", "$ns", "-o", "wide"},
		Source:  "OpenShift's SCC admission, and PodSecurityPolicy",
		Sample:  `unable to validate against any security context constraint: []`,
	},
	{
		Pattern: regexp.MustCompile(`insufficient quota to match these scopes: (.*)`),
		Means:   "their priority class needs a quota in the namespace: $1",
		Advice:  "Add a ResourceQuota with that scope, or use another priority class",
		Kubectl: []string{"get", "resourcequota", "-n", "$ns", "-o", "yaml"},
		Source:  "the ResourceQuota admission plugin",
		Sample:  `insufficient quota to match these scopes: [{PriorityClass In [system-node-critical]}]`,
	},
	{
		Pattern: regexp.MustCompile(`exceeded quota: ([^,]+)`),
		Means:   "the quota $1 is used up",
		Advice:  "Raise the quota",
		Kubectl: []string{"edit", "resourcequota", "$1", "-n", "$ns"},
		Source:  "the ResourceQuota admission plugin",
		Sample:  `exceeded quota: two-pods, requested: pods=1, used: pods=2, limited: pods=2`,
	},
	{
		Pattern: regexp.MustCompile(`failed quota: ([^:]+)`),
		Means:   "the quota $1 demands requests or limits that the template lacks",
		Advice:  "Add them to the template, or see the quota",
		Kubectl: []string{"describe", "resourcequota", "$1", "-n", "$ns"},
		Source:  "the ResourceQuota admission plugin",
		Sample:  `failed quota: compute: must specify limits.cpu for: main`,
	},
	{
		Pattern: regexp.MustCompile(`serviceaccounts? "([^"]+)" not found`),
		Means:   "the service account $1 does not exist",
		Advice:  "Create it",
		Kubectl: []string{"create", "serviceaccount", "$1", "-n", "$ns"},
		Source:  "the ServiceAccount admission plugin",
		Sample:  `error looking up service account ns/agent: serviceaccount "agent" not found`,
	},
	{
		Pattern: regexp.MustCompile(`no PriorityClass with name (\S+)`),
		Means:   "the priority class $1 does not exist",
		Advice:  "Create it, or name one of these",
		Kubectl: []string{"get", "priorityclasses"},
		Source:  "the Priority admission plugin",
		Sample:  `no PriorityClass with name high was found`,
	},
	{
		Pattern: regexp.MustCompile(`failed calling (?:admission )?webhook "([^"]+)"`),
		Means:   "the webhook $1 does not answer",
		Advice:  "Bring its backend up, or exempt this namespace from it",
		Kubectl: []string{"get", "validatingwebhookconfigurations,mutatingwebhookconfigurations"},
		Source:  "the API server's webhook dispatcher",
		Sample:  `Internal error occurred: failed calling webhook "policy.example.com": no endpoints`,
	},
	{
		Pattern: regexp.MustCompile(`admission webhook "([^"]+)" denied`),
		Means:   "the webhook $1 denies them",
		Advice:  "Meet its policy, or exempt this namespace from it",
		Kubectl: []string{"get", "validatingwebhookconfigurations,mutatingwebhookconfigurations"},
		Source:  "the API server's webhook dispatcher",
		Sample:  `admission webhook "policy.example.com" denied the request: no`,
	},
	{
		Pattern: regexp.MustCompile(`tolerations.*conflict with its (\w+) whitelist`),
		Means:   "their tolerations are not on the $1 whitelist",
		Advice:  "Add them, the automatic ones too, to the tolerationsWhitelist annotation",
		Kubectl: []string{"edit", "namespace", "$ns"},
		Source:  "the PodTolerationRestriction admission plugin",
		Sample:  `pod tolerations conflict with its namespace whitelist`,
	},
}

// Refused returns the row for the API server's message, with its texts filled in.
func Refused(message, namespace string) (Refusal, bool) {
	for _, r := range refusals {
		if m := r.Pattern.FindStringSubmatch(message); m != nil {
			fill := strings.NewReplacer("$1", m[1], "$ns", namespace).Replace
			r.Means, r.Kubectl = fill(r.Means), slices.Clone(r.Kubectl)
			for i, arg := range r.Kubectl {
				r.Kubectl[i] = fill(arg)
			}
			return r, true
		}
	}
	return Refusal{}, false
}

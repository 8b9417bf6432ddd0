package diagnose

import (
	"regexp"
	"strings"
	"time"

	"kubevitals/diagnose/placement"
	"kubevitals/internal/words"
	"kubevitals/watch"
)

func init() {
	register(Rule{
		Name: "create-refused", Object: watch.KindDaemonSet, needs: needsPlacement,
		Holds:    "the API server refuses a DaemonSet's pods; names the policy, quota, account or webhook",
		Do:       "Change what the finding names. The controller retries with a backoff of up to 16 minutes.",
		explains: daemonSetSymptoms,
		run:      eachDaemonSet(createRefused),
	})
}

// A refuser is a kind of admission failure. In its texts, $1 is what the
// pattern found and $ns the namespace.
type refuser struct {
	pattern         *regexp.Regexp
	summary, advice string
	command         []string
}

var refusers = []refuser{
	{regexp.MustCompile(`violates PodSecurity "([^"]+)"`), "the namespace's PodSecurity level $1 forbids them", "If this DaemonSet is to have the host's resources, allow that in its namespace",
		[]string{"label", "namespace", "$ns", "pod-security.kubernetes.io/enforce=privileged", "--overwrite"}},
	{regexp.MustCompile(`against any (security context constraint|pod security policy)`), "no $1 allows them", "Grant its service account one that does",
		[]string{"get", "rolebindings", "-n", "$ns", "-o", "wide"}},
	{regexp.MustCompile(`insufficient quota to match these scopes: (.*)`), "their priority class needs a quota in the namespace: $1", "Add a ResourceQuota with that scope, or use another priority class",
		[]string{"get", "resourcequota", "-n", "$ns", "-o", "yaml"}},
	{regexp.MustCompile(`exceeded quota: ([^,]+)`), "the quota $1 is used up", "Raise the quota", []string{"edit", "resourcequota", "$1", "-n", "$ns"}},
	{regexp.MustCompile(`failed quota: ([^:]+)`), "the quota $1 demands requests or limits that the template lacks", "Add them to the template, or see the quota", []string{"describe", "resourcequota", "$1", "-n", "$ns"}},
	{regexp.MustCompile(`serviceaccounts? "([^"]+)" not found`), "the service account $1 does not exist", "Create it", []string{"create", "serviceaccount", "$1", "-n", "$ns"}},
	{regexp.MustCompile(`no PriorityClass with name (\S+)`), "the priority class $1 does not exist", "Create it, or name one of these", []string{"get", "priorityclasses"}},
	{regexp.MustCompile(`failed calling (?:admission )?webhook "([^"]+)"`), "the webhook $1 does not answer", "Bring its backend up, or exempt this namespace from it",
		[]string{"get", "validatingwebhookconfigurations,mutatingwebhookconfigurations"}},
	{regexp.MustCompile(`admission webhook "([^"]+)" denied`), "the webhook $1 denies them", "Meet its policy, or exempt this namespace from it",
		[]string{"get", "validatingwebhookconfigurations,mutatingwebhookconfigurations"}},
	{regexp.MustCompile(`tolerations.*conflict with its (\w+) whitelist`), "their tolerations are not on the $1 whitelist", "Add them, the automatic ones too, to the tolerationsWhitelist annotation",
		[]string{"edit", "namespace", "$ns"}},
}

func createRefused(v *view, t *placement.Table) *Finding {
	rows := v.stuck(t, placement.Refused)
	if len(rows) == 0 {
		return nil
	}
	said := rows[0].Reason
	f := v.blocked(t, rows, Certain, "its pods are refused: %s", words.Clip(said, 160))
	f.Evidence, f.Since = nil, t.Refusal.First
	f.saw(t.Refusal.Last, "FailedCreate: %s", said).saw(v.Now, "no pod on %s", words.List(f.Nodes, maxListed))
	if v.age(t.Refusal.Last) > time.Minute {
		f.Confidence = Likely // it may have been put right, with the retry yet to come
	}
	for _, r := range refusers {
		if m := r.pattern.FindStringSubmatch(said); m != nil {
			fill := strings.NewReplacer("$1", m[1], "$ns", t.Namespace).Replace
			var command []string
			for _, arg := range r.command {
				command = append(command, fill(arg))
			}
			f.Summary = "its pods are refused: " + fill(r.summary)
			return f.advise(r.advice, v.Server.Command(command...))
		}
	}
	return f.advise("Read the whole refusal", v.kubectl("describe", t))
}

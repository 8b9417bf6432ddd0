//go:build unix

package cli

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/tools/clientcmd/api"

	"kubevitals/watch"
	"kubevitals/watch/lab"
)

func TestACommandListsAllPodsOnlyIfItsAnswerNeedsThem(t *testing.T) {
	t.Parallel()
	p := lab.Start(t, lab.New, lab.Options{})
	front := p.Front()
	kubeconfig := p.Kubeconfig("front", func(cluster *api.Cluster, user *api.AuthInfo) {
		*cluster = api.Cluster{Server: front.URL, CertificateAuthorityData: front.CA}
		user.Token = p.Config(lab.Admin).BearerToken
	})
	var listedAll, delaysDaemonSets atomic.Bool
	// The events are asked for once the DaemonSets have come, or have taken too long.
	eventsAsked := make(chan struct{})
	noteEvents := sync.OnceFunc(func() { close(eventsAsked) })
	front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Path == "/api/v1/pods" && !strings.Contains(r.URL.RawQuery, "Selector=") {
			listedAll.Store(true)
		}
		if delaysDaemonSets.Load() && strings.HasSuffix(r.URL.Path, "/events") {
			defer noteEvents()
		}
		if delaysDaemonSets.Load() && strings.HasSuffix(r.URL.Path, "/daemonsets") {
			<-eventsAsked
		}
		next.ServeHTTP(w, r)
	})
	answers := func(command string, status int, pattern string, needsAll bool) {
		t.Helper()
		listedAll.Store(false)
		expect(t, status, pattern, append(strings.Fields(command), "--kubeconfig", kubeconfig)...)
		if listedAll.Load() != needsAll {
			t.Errorf("%s: it listed all pods: %v", command, listedAll.Load())
		}
	}
	const needsAll, needsFew = true, false

	p.Pool("web", 3)
	p.DaemonSet("web", "agent")
	p.DaemonSet("web", "other")
	w := lab.Watch(t, p.Target(lab.Admin))
	awaitReadyPods(w, "web", "", 6)
	answers("daemonsets", 0, `web/agent +ok +3/3.*web/other +ok +3/3`, needsFew)
	answers("why web/agent web-1", 0, `web-1 +runs`, needsFew)
	answers("fix node/web-1 --remedy cordon --yes", 0, "2 other nodes are Ready.*Verified", needsFew)
	answers("fix node/web-1 --remedy uncordon --yes", 0, "Verified", needsFew)
	answers("fix node/web-1 --label team=a --yes", 0, "no pod starts or stops.*Verified", needsFew)
	answers("fix node/web-1 --taint team=a:NoSchedule", 1, "web/agent keeps its pod there.*pass --yes to", needsFew)
	answers("fix node/web-1 --taint team=a:NoExecute", 1, "web/agent is deleted there", needsAll)
	answers("fix node/web-1 --label pool-", 1, "web/agent is deleted there", needsAll)
	answers("logs --node web-1", 0, "lines from web-1", needsFew)

	// Only the other pods of a node show what it lacks.
	p.DaemonSet("web", "large", func(spec *corev1.PodSpec) {
		spec.Containers[0].Resources.Requests = corev1.ResourceList{"cpu": resource.MustParse("100")}
	})
	w.Await("with the scheduler's verdicts", func(s *watch.Snapshot) bool {
		refused := slices.DeleteFunc(slices.Collect(s.Pods()), func(p *watch.Pod) bool { return p.Detail().Reason == "" })
		return len(refused) == 3
	})
	answers("why web/large web-1", 1, `web-1 +node-full +\d+m of CPU is missing`, needsAll)
	answers("why web/agent web-1", 0, `web-1 +runs`, needsFew)

	// If the DaemonSets come too late for their pods to be listed ahead, all are.
	delaysDaemonSets.Store(true)
	expect(t, 0, `web-1 +runs`, "why", "web/agent", "web-1", "--kubeconfig", kubeconfig)
}

package apply

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"kubevitals/diagnose"
	"kubevitals/diagnose/workload"
	"kubevitals/watch/demo"
	"kubevitals/watch/lab"
)

// A randomCluster is a pool of its own: a few unlike nodes, and workloads with all kinds of constraint.
type randomCluster struct {
	*bench
	random *rand.Rand
	apps   int
}

const gpu = "example.org/gpu"

func (c *randomCluster) dressNode(i int, n *corev1.Node) {
	n.Labels[corev1.LabelTopologyZone] = fmt.Sprint(c.pool, c.random.IntN(2))
	n.Status.Allocatable[corev1.ResourceCPU] = *resource.NewMilliQuantity(1000*(2+c.random.Int64N(3)), resource.DecimalSI)
	n.Status.Allocatable[gpu] = *resource.NewQuantity(c.random.Int64N(3), resource.DecimalSI)
	if i > 0 && c.random.IntN(8) == 0 {
		n.Spec.Taints = []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}
	}
}

// constrain gives the pods of that app a random size, and perhaps a constraint.
func (c *randomCluster) constrain(app string) func(*corev1.PodSpec) {
	return func(s *corev1.PodSpec) {
		requesting(fmt.Sprint(100*(1+c.random.IntN(12)), "m"))(s)
		key := []string{corev1.LabelHostname, corev1.LabelHostname, corev1.LabelTopologyZone}[c.random.IntN(3)]
		term := func(app string) []corev1.PodAffinityTerm {
			return []corev1.PodAffinityTerm{{TopologyKey: key, LabelSelector: metav1.SetAsLabelSelector(labels.Set{"app": app})}}
		}
		other := fmt.Sprint("app", c.random.IntN(c.apps))
		switch c.random.IntN(12) {
		case 0, 1:
			avoided := term([]string{app, other}[c.random.IntN(2)])
			s.Affinity = &corev1.Affinity{
				PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: avoided},
			}
		case 2:
			s.Affinity = &corev1.Affinity{
				PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: term(other)},
			}
		case 3, 4:
			policy := []corev1.NodeInclusionPolicy{corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore}
			s.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
				MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: term(app)[0].LabelSelector,
				NodeTaintsPolicy: &policy[c.random.IntN(2)],
			}}
		case 5:
			s.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
		case 6:
			s.Containers[0].Resources.Limits = corev1.ResourceList{gpu: resource.MustParse("1")}
		case 7:
			s.Tolerations = []corev1.Toleration{{Key: "dedicated", Operator: corev1.TolerationOpExists}}
		}
	}
}

// build returns once the scheduler has placed or refused every pod. Workloads with a refused pod are removed.
func (c *randomCluster) build() {
	nodes := c.cluster.Pool(c.pool, 3+c.random.IntN(3), c.dressNode)
	c.awaitNodes(len(nodes))
	replicas := map[string]int{}
	var budgetCount int
	c.apps = 3 + c.random.IntN(4)
	for i := range c.apps {
		app := fmt.Sprint("app", i)
		replicas[app] = 1 + c.random.IntN(3)
		c.cluster.Deployment(c.pool, app, int32(replicas[app]), c.constrain(app))
		if replicas[app] > 1 && c.random.IntN(3) == 0 {
			c.cluster.Budget(c.pool, app, replicas[app]-1)
			budgetCount++
		}
	}
	c.until("every pod is ready", func(d *diagnose.Diagnosis) bool {
		var ready, want int
		var unready bool
		for p := range d.Pods() {
			app := workload.OfPod(p).Name
			switch {
			case p.Namespace != c.pool:
			case !p.Bound && p.Detail().Reason != "" && replicas[app] > 0:
				delete(replicas, app)
				c.cluster.Check(nil, c.cluster.Client.AppsV1().Deployments(c.pool).Delete(c.Context(), app, metav1.DeleteOptions{}))
				return false
			case p.Ready && !p.Deleting && replicas[app] > 0:
				ready++
			default:
				unready = true
			}
		}
		for _, count := range replicas {
			want += count
		}
		budgets := workload.BudgetsOf(d.Snapshot)[c.pool]
		counted := len(budgets) == budgetCount && !slices.ContainsFunc(budgets, func(b workload.Budget) bool {
			return int(b.Healthy) != replicas[b.Object.Name]
		})
		return ready == want && !unready && counted
	})
}

// TestItWouldFinishIsNeverWrong drains random clusters under the real scheduler.
// With KUBEVITALS_SEEDS=FIRST, it takes other seeds from that one on.
func TestItWouldFinishIsNeverWrong(t *testing.T) {
	const clusters, atOnce = 48, 12
	if current.version != lab.New {
		t.Skip("it needs the real scheduler of " + lab.New)
	}
	first, _ := strconv.Atoi(os.Getenv("KUBEVITALS_SEEDS"))
	p := lab.Start(t, lab.New, lab.Options{})
	p.Kubectl("create", "clusterrolebinding", "alice", "--clusterrole=cluster-admin", "--user="+lab.Alice)
	p.AwaitRight(lab.Alice, "watch", "nodes", "")
	var finished, paced, warned, warnedInVain atomic.Int64
	var all errgroup.Group
	all.SetLimit(atOnce)
	for seed := first; seed < first+clusters; seed++ {
		all.Go(func() error {
			t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
				pool := &testPool{Stage: p.Stage, name: fmt.Sprint("seed", seed), t: t, plane: p.For(t)}
				c := &randomCluster{bench: newBench(t, pool, demo.Scenario{}), random: rand.New(rand.NewPCG(uint64(seed), 0))}
				c.build()
				plan := c.drainOf([]string{"1", "2"}[:1+c.random.IntN(2)]...)
				plan.AtOnce = c.random.IntN(2) == 0
				c.patience = time.Minute
				if strings.HasPrefix(plan.Forecast.Verdict(), "it would finish") {
					finished.Add(1)
					if plan.Forecast.Paced() {
						paced.Add(1)
					}
					c.says(c.applyOnce(t.Context(), plan, false, func(Progress) {}).Text, "^Verified")
					return
				}
				warned.Add(1)
				if c.finishesAnyway(plan) {
					warnedInVain.Add(1)
				}
			})
			return nil
		})
	}
	_ = all.Wait() // the subtests report for themselves
	t.Logf("%d finished, %d of them paced; %d were warned of, and %d of those finished anyway", finished.Load(),
		paced.Load(), warned.Load(), warnedInVain.Load())
	if finished.Load() < clusters/5 || warned.Load() < clusters/10 {
		t.Error("the clusters are too much alike to prove anything")
	}
}

// finishesAnyway forces the drain for a few seconds, to count how often a warning is too careful.
func (c *randomCluster) finishesAnyway(plan *Plan) bool {
	ctx, stop := context.WithTimeout(c.Context(), 6*time.Second)
	defer stop()
	return c.applyOnce(ctx, plan, true, func(Progress) {}).Verified
}

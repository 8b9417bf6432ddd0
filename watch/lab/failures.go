package lab

import (
	"crypto/ed25519"
	cryptorand "crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubevitals/watch"
	"kubevitals/watch/demo"
	"kubevitals/watch/demo/fakenode"
)

// Failures returns the scenarios beyond the demo's. They need a real control plane, whose admission plugins, scheduler
// and controllers produce the symptoms.
//
// Each is a demo.Scenario. Pool names its namespace and nodes, and Script stages it there: s.Pool makes simulated
// nodes, and returns their kubelets. Cause is the rule that must find it, Says is text that the finding's summary must
// contain, and Symptoms are the rules expected under it. Lasting is how long the failure must have lasted to be
// reported, and Since is the first minor version of Kubernetes that can show it (14 means 1.14).
//
// In a script, s.Check fails the test on an error, and ignores its first argument. A function given to OnPod returns
// true to take a pod over, so that the kubelet neither starts nor removes it.
func Failures() []demo.Scenario {
	return slices.Concat(admissionFailures(), daemonSetFailures(), nodeFailures(), heartbeatFailures(), reportedFailures())
}

// noNetwork is the message of a kubelet that is NotReady for lack of a CNI plugin.
const noNetwork = "container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady " +
	"message:Network plugin returns error: cni plugin not initialized"

// admissionFailures are DaemonSets whose pods the API server refuses.
func admissionFailures() []demo.Scenario {
	return []demo.Scenario{
		{Pool: "contradiction", Cause: "selector-conflict", Says: "type=user", Script: func(s *fakenode.Stage, pool string) {
			s.Pool(pool, 2, func(_ int, n *corev1.Node) { n.Labels["type"] = "infra" })
			demo.RestrictNamespace(s, pool, "type=user")
			s.DaemonSet(pool, "agent", func(p *corev1.PodSpec) { p.NodeSelector["type"] = "infra" })
		}},
		{Pool: "security", Cause: "create-refused", Says: "baseline", Since: 23,
			Script: func(s *fakenode.Stage, pool string) {
				s.Pool(pool, 2)
				s.Patch("kubectl", watch.Ref{Kind: watch.KindNamespace, Name: pool},
					`{"metadata":{"labels":{"pod-security.kubernetes.io/enforce":"baseline"}}}`)
				s.Until(func() bool {
					return s.Refuses(pool, "agent", func(p *corev1.PodSpec) { p.HostPID = true }, "PodSecurity")
				})
				s.DaemonSet(pool, "agent", func(p *corev1.PodSpec) { p.HostPID = true })
			}},
		{Pool: "quota", Cause: "create-refused", Says: "two-pods", Script: func(s *fakenode.Stage, pool string) {
			s.Pool(pool, 3)
			quotas := s.Client.CoreV1().ResourceQuotas(pool)
			s.Check(quotas.Create(s.Context(), &corev1.ResourceQuota{
				ObjectMeta: metav1.ObjectMeta{Name: "two-pods"},
				Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{"pods": resource.MustParse("2")}},
			}, metav1.CreateOptions{}))
			s.Go(func() {
				s.Until(func() bool {
					q, err := quotas.Get(s.Context(), "two-pods", metav1.GetOptions{})
					return err == nil && len(q.Status.Used) > 0
				})
				s.DaemonSet(pool, "agent")
			})
		}},
		// A webhook that cannot be reached blocks the CNI plugin's pods, so the nodes stay NotReady.
		{Pool: "network", Cause: "create-refused", Says: "policy.example.com",
			Symptoms: []string{"node-not-ready", "daemonset-short"}, Since: 23, Lasting: 6 * time.Minute,
			Script: func(s *fakenode.Stage, pool string) {
				for _, k := range s.Pool(pool, 2) {
					k.Condition(corev1.NodeReady, corev1.ConditionFalse, "KubeletNotReady", noNetwork)
				}
				s.Check(s.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(s.Context(),
					&admissionv1.ValidatingWebhookConfiguration{
						ObjectMeta: metav1.ObjectMeta{Name: pool},
						Webhooks: []admissionv1.ValidatingWebhook{{
							Name: "policy.example.com", AdmissionReviewVersions: []string{"v1"},
							SideEffects: new(admissionv1.SideEffectClassNone),
							ClientConfig: admissionv1.WebhookClientConfig{
								Service: &admissionv1.ServiceReference{Namespace: pool, Name: "absent"},
							},
							ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "cni"}},
							Rules: []admissionv1.RuleWithOperations{{
								Operations: []admissionv1.OperationType{admissionv1.Create},
								Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
							}},
						}},
					}, metav1.CreateOptions{}))
				s.Until(func() bool { return s.Refuses(pool, "cni", networkPlugin, "policy.example.com") })
				s.DaemonSet(pool, "exporter")
				s.DaemonSet(pool, "cni", networkPlugin)
			}},
	}
}

// daemonSetFailures are DaemonSets whose pods are created, and then do not run.
func daemonSetFailures() []demo.Scenario {
	return []demo.Scenario{
		{Pool: "full", Cause: "node-full", Says: "300m of CPU", Lasting: 15 * time.Second,
			Script: func(s *fakenode.Stage, pool string) {
				cpu := func(p *corev1.PodSpec, amount string) {
					p.Containers[0].Resources.Requests = corev1.ResourceList{"cpu": resource.MustParse(amount)}
				}
				s.Pod(pool, "glutton", s.Pool(pool, 2)[0].Name, func(p *corev1.Pod) { cpu(&p.Spec, "3800m") })
				s.Until(func() bool { return s.Runs(pool, "glutton") })
				s.DaemonSet(pool, "agent", func(p *corev1.PodSpec) { cpu(p, "500m") })
			}},
		{Pool: "ports", Cause: "port-conflict", Says: "ports/squatter", Lasting: 15 * time.Second,
			Script: func(s *fakenode.Stage, pool string) {
				listen := func(p *corev1.PodSpec) {
					p.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 9100, HostPort: 9100}}
				}
				s.Pod(pool, "squatter", s.Pool(pool, 2)[0].Name, func(p *corev1.Pod) { listen(&p.Spec) })
				s.Until(func() bool { return s.Runs(pool, "squatter") })
				s.DaemonSet(pool, "exporter", listen)
			}},
		{Pool: "pressure", Cause: "node-pressure", Says: "DiskPressure", Symptoms: []string{"eviction-loop"},
			Script: func(s *fakenode.Stage, pool string) {
				k := s.Pool(pool, 2)[0]
				k.Condition(corev1.NodeDiskPressure, corev1.ConditionTrue, "KubeletHasDiskPressure", "kubelet has disk pressure")
				k.OnPod(func(p *corev1.Pod) bool {
					fakenode.Reject(p, "Evicted", "The node had condition: [DiskPressure].")
					return p.DeletionTimestamp == nil
				})
				s.DaemonSet(pool, "agent")
			}},
		{Pool: "typo", Cause: "selector-matches-nothing", Says: "role=ingress", Script: func(s *fakenode.Stage, pool string) {
			s.Pool(pool, 1, func(_ int, n *corev1.Node) { n.Labels["role"] = "ingress" })
			s.DaemonSet(pool, "router", func(p *corev1.PodSpec) { p.NodeSelector["role"] = "ingres" })
		}},
		// An operator swaps the order of two tolerations every two seconds.
		{Pool: "rewrite", Cause: "template-flapping", Says: "tolerations", Script: func(s *fakenode.Stage, pool string) {
			s.Pool(pool, 2)
			d := s.DaemonSet(pool, "agent")
			s.Go(func() {
				for a, b := "a", "b"; s.Sleep(2 * time.Second); a, b = b, a {
					s.Patch("agent-operator", d,
						fmt.Sprintf(`{"spec":{"template":{"spec":{"tolerations":[{"key":%q,"operator":"Exists"},{"key":%q,`+
							`"operator":"Exists"}]}}}}`, a, b))
				}
			})
		}},
		// A node's label is removed and put back in turn.
		{Pool: "relabel", Cause: "label-flapping", Says: "gpu=true", Script: func(s *fakenode.Stage, pool string) {
			k := s.Pool(pool, 2, func(_ int, n *corev1.Node) { n.Labels["gpu"] = "true" })[0]
			s.DaemonSet(pool, "driver", func(p *corev1.PodSpec) { p.NodeSelector["gpu"] = "true" })
			s.Go(func() {
				for value, next := "null", `"true"`; s.Sleep(2 * time.Second); value, next = next, value {
					s.Patch("feature-discovery", watch.NodeRef(k.Name), `{"metadata":{"labels":{"gpu":`+value+`}}}`)
				}
			})
		}},
		{Pool: "rollout", Cause: "image-pull-failing", Says: "only the new template", Symptoms: []string{"rollout-stalled"},
			Lasting: 4 * time.Minute, Script: func(s *fakenode.Stage, pool string) {
				for _, k := range s.Pool(pool, 3) {
					k.OnPod(func(p *corev1.Pod) bool {
						if p.DeletionTimestamp != nil || !strings.HasSuffix(p.Spec.Containers[0].Image, ":2") {
							return false
						}
						fakenode.Run(p, corev1.ContainerStatus{
							State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}},
						})
						p.Status.Phase = corev1.PodPending
						return true
					})
				}
				d := s.DaemonSet(pool, "agent")
				s.Go(func() {
					s.Until(s.HasReadyPods(d, 3))
					s.Patch("kubectl", d,
						`{"spec":{"template":{"spec":{"containers":[{"name":"main","image":"registry.example/agent:2"}]}}}}`)
				})
			}},
		{Pool: "crash", Cause: "daemon-pod-crashing", Says: "arch=arm", Script: func(s *fakenode.Stage, pool string) {
			nodes := s.Pool(pool, 4, func(i int, n *corev1.Node) { n.Labels["arch"] = []string{"arm", "x86"}[i/2] })
			for _, k := range nodes[:2] {
				k.OnPod(fakenode.CrashesOn("agent:1"))
			}
			s.DaemonSet(pool, "agent")
		}},
	}
}

// nodeFailures are nodes that are unhealthy, dead or deleted, or whose identity is in doubt.
func nodeFailures() []demo.Scenario {
	return []demo.Scenario{
		notReady("pleg", "PLEG", "PLEG is not healthy: pleg was last seen active 7m2s ago; threshold is 3m0s"),
		{Pool: "kernel", Cause: "node-problem", Says: "KernelDeadlock", Script: func(s *fakenode.Stage, pool string) {
			s.Pool(pool, 1)[0].Condition("KernelDeadlock", corev1.ConditionTrue, "DockerHung",
				"task docker:1234 blocked for more than 120 seconds")
		}},
		{Pool: "oom", Cause: "node-starved", Says: "oom/cache", Symptoms: []string{"node-silent"},
			Script: func(s *fakenode.Stage, pool string) {
				k := s.Pool(pool, 1)[0]
				s.Pod(pool, "cache", k.Name)
				s.RecordWarning(corev1.ObjectReference{Kind: "Node", Name: k.Name, UID: types.UID(k.Name)}, "SystemOOM",
					"System OOM encountered")
				k.Freeze()
			}},
		silenced("unit", "kubelet-down", "not running", (*fakenode.Kubelet).Stop),
		silenced("frozen", "kubelet-frozen", "frozen", (*fakenode.Kubelet).Freeze),
		silenced("firewall", "api-connection-lost", "cannot reach the API server", (*fakenode.Kubelet).CutOff),
		{Pool: "stopped", Cause: "stale-node", Says: "stopped", Lasting: 11 * time.Minute,
			Script: func(s *fakenode.Stage, pool string) {
				k := s.Pool(pool, 1, func(_ int, n *corev1.Node) {
					n.Spec.Taints = []corev1.Taint{
						{Key: "node.cloudprovider.kubernetes.io/shutdown", Effect: corev1.TaintEffectNoSchedule},
					}
				})[0]
				s.Pod(pool, "cache", k.Name) // A node that had been emptied would be no alarm.
				k.Die()
			}},
		// Another machine takes over an existing Node.
		{Pool: "adopted", Cause: "identity-changed", Says: "adopted", Script: func(s *fakenode.Stage, pool string) {
			k := s.Pool(pool, 1, func(_ int, n *corev1.Node) { n.Spec.ProviderID = "example://old" })[0]
			s.Go(func() {
				s.Sleep(2 * time.Second)
				k.Report(func(n *corev1.NodeStatus) {
					n.NodeInfo.SystemUUID = "new"
					n.NodeInfo.MachineID = "new"
					n.NodeInfo.BootID = "new"
				})
			})
		}},
		// Two machines take turns to report as the same Node.
		{Pool: "twins", Cause: "shared-node-name", Says: "127.0.0.2", Script: func(s *fakenode.Stage, pool string) {
			k := s.Pool(pool, 1)[0]
			s.Go(func() {
				for a, b := "127.0.0.1", "127.0.0.2"; s.Sleep(time.Second); a, b = b, a {
					k.Report(func(n *corev1.NodeStatus) {
						n.Addresses[0].Address = a
						n.NodeInfo.SystemUUID = a
						n.NodeInfo.BootID = a
					})
				}
			})
		}},
		{Pool: "orphan", Cause: "orphan-lease", Since: 14, Script: func(s *fakenode.Stage, pool string) {
			s.Check(nil, s.Client.CoreV1().Nodes().Delete(s.Context(), s.Pool(pool, 1)[0].Name, metav1.DeleteOptions{}))
		}},
	}
}

// heartbeatFailures are nodes whose heartbeats stop or go wrong, while their machines may be well.
func heartbeatFailures() []demo.Scenario {
	return []demo.Scenario{
		// A silent kubelet has asked for a client certificate, and nobody approves the request.
		{Pool: "expired", Cause: "certificate-pending", Says: "cannot log in", Symptoms: []string{"node-silent"}, Since: 19,
			Lasting: 2 * time.Minute, Script: func(s *fakenode.Stage, pool string) {
				k := s.Pool(pool, 1)[0]
				k.Stall()
				subject := pkix.Name{CommonName: "system:node:" + k.Name, Organization: []string{"system:nodes"}}
				der, err := x509.CreateCertificateRequest(cryptorand.Reader, &x509.CertificateRequest{Subject: subject},
					ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
				s.Check(nil, err)
				s.Check(s.Client.CertificatesV1().CertificateSigningRequests().Create(s.Context(),
					&certificatesv1.CertificateSigningRequest{
						ObjectMeta: metav1.ObjectMeta{GenerateName: "csr-"},
						Spec: certificatesv1.CertificateSigningRequestSpec{
							Request:    pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}),
							SignerName: certificatesv1.KubeAPIServerClientSignerName,
							Usages:     []certificatesv1.KeyUsage{certificatesv1.UsageClientAuth},
						},
					}, metav1.CreateOptions{}))
			}},
		{Pool: "cutoff", Cause: "api-connection-lost", Says: "closed network connection", Symptoms: []string{"node-silent"},
			Script: func(s *fakenode.Stage, pool string) {
				k := s.Pool(pool, 1)[0]
				k.Stall()
				k.Logf("kubelet_node_status.go", "Error updating node status, will retry: write tcp "+
					"127.0.0.1:41234->127.0.0.1:6443: use of closed network connection")
			}},
		{Pool: "floating", Cause: "node-ip-invalid", Says: "198.51.100.9", Symptoms: []string{"node-silent"},
			Script: func(s *fakenode.Stage, pool string) {
				k := s.Pool(pool, 1)[0]
				k.Stall()
				k.Logf("kubelet_node_status.go", `"Failed to set some node status fields" err="failed to validate nodeIP: node `+
					`IP: \"198.51.100.9\" not found in the host's network interfaces"`)
			}},
		// The node falls silent until its pod is marked unready. It then recovers, but never marks the pod ready again.
		{Pool: "marked", Cause: "pods-stuck-unready", Lasting: 2 * time.Minute, Script: func(s *fakenode.Stage, pool string) {
			k := s.Pool(pool, 1)[0]
			s.Pod(pool, "api", k.Name)
			k.OnPod(func(p *corev1.Pod) bool { return p.Status.Phase == corev1.PodRunning && p.DeletionTimestamp == nil })
			s.Go(func() {
				ready := func(want corev1.ConditionStatus) func() bool {
					return func() bool {
						p, err := s.Client.CoreV1().Pods(pool).Get(s.Context(), "api", metav1.GetOptions{})
						return err == nil && slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
							return c.Type == corev1.PodReady && c.Status == want
						})
					}
				}
				s.Until(ready(corev1.ConditionTrue))
				k.Stall()
				s.Until(ready(corev1.ConditionFalse))
				k.Resume()
			})
		}},
		{Pool: "stepback", Cause: "clock-skew", Says: "stepped back", Since: 14,
			Script: func(s *fakenode.Stage, pool string) {
				k := s.Pool(pool, 1)[0]
				s.Go(func() {
					s.Sleep(3 * time.Second)
					k.Skew(-time.Hour)
				})
			}},
		{Pool: "zone", Cause: "mass-silence", Says: "all of zone east-b", Symptoms: []string{"node-silent"},
			Lasting: 11 * time.Minute, Script: func(s *fakenode.Stage, pool string) {
				for _, k := range s.Pool(pool, 6, func(i int, n *corev1.Node) {
					n.Labels[corev1.LabelTopologyZone] = []string{"east-b", "east-a"}[i/4]
				})[:4] {
					k.Die()
				}
			}},
	}
}

// silenced is a scenario with one node, whose heartbeats stop when fail is called on its kubelet. The first three
// arguments are the scenario's Pool, Cause and Says.
func silenced(pool, cause, says string, fail func(*fakenode.Kubelet)) demo.Scenario {
	return demo.Scenario{Pool: pool, Cause: cause, Says: says, Symptoms: []string{"node-silent"},
		Script: func(s *fakenode.Stage, pool string) {
			fail(s.Pool(pool, 1)[0])
		}}
}

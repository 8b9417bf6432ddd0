// Package lab starts real control planes for tests: etcd, the API server, the
// controller manager and the scheduler, all on loopback. Nodes are simulated;
// package vm adds real nodes.
//
// The programs come from install.sh in this directory. Without them a test is
// skipped, unless KUBEVITALS_LAB is "required".
package lab

import (
	"bytes"
	"cmp"
	"crypto"
	cryptorand "crypto/rand"
	"encoding/pem"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"kubevitals/watch/cluster/login"
	"kubevitals/watch/demo/fakenode"
)

// The versions that install.sh installs.
const (
	Old    = "1.9.8"
	Middle = "1.23.6"
	New    = "1.34.3"
)

// Grace is the control planes' node grace period.
const Grace = 10 * time.Second

// The users that every control plane knows. All but Admin start with no rights.
const (
	Admin = "admin"
	Alice = "alice"
	Bob   = "bob"
)

// Options adjust a control plane.
type Options struct {
	// Bare leaves out the controller manager and the scheduler.
	Bare bool
	// Elect makes the controller manager and the scheduler hold Leases, as in a real cluster. They then restart slowly.
	Elect bool
	// DefaultSelector is PodNodeSelector's cluster default, which no object shows.
	DefaultSelector string
	APIFlags        []string
	// CacheLag, if set, is how far the API server's caches are behind etcd, at the least.
	CacheLag time.Duration
	// Large is for a control plane that will hold gigabytes. Otherwise it spends memory to save processor time.
	Large bool
	// Host, if set, is an address that real kubelets can reach. The node
	// controller then keeps its default timing, which suits their heartbeats.
	Host string
}

// A Plane is a running control plane.
type Plane struct {
	// Stage simulates the nodes, and has a Client with all rights.
	*fakenode.Stage
	Version, Dir, Address string
	// EtcdURL is etcd's URL.
	EtcdURL string
	// CA is the file of the authority that signs the server's certificate and that client certificates may use.
	CA string

	t         T
	env       []string            // added to each component's environment
	tokens    map[string]string   // by user
	processes map[string]*process // by component
}

// Dir is where install.sh installs.
func Dir() string {
	cache, _ := os.UserCacheDir()
	return cmp.Or(os.Getenv("KUBEVITALS_LAB_DIR"), filepath.Join(cache, "kubevitals", "lab"))
}

// Program returns the path of an installed program, such as "1.34.3", "kubectl".
func Program(t T, environment, name string) string {
	t.Helper()
	path := filepath.Join(Dir(), environment, "bin", name)
	if _, err := os.Stat(path); err != nil {
		Missing(t, name+" "+environment+" is not installed; run watch/lab/install.sh")
	}
	return path
}

// Missing skips the test or, where the lab is required, fails it.
func Missing(t T, why string) {
	t.Helper()
	if os.Getenv("KUBEVITALS_LAB") == "required" {
		t.Fatal(why)
	}
	t.Skip(why)
}

// EachVersion runs test on each version, one after another.
func EachVersion(t *testing.T, test func(*testing.T, *Plane), versions ...string) {
	for _, version := range versions {
		t.Run(version, func(t *testing.T) { test(t, Start(t, version, Options{})) })
	}
}

// Start returns once the control plane answers. It is stopped when the test ends.
func Start(t T, version string, o Options) *Plane {
	t.Helper()
	etcd := Program(t, "etcd-3.4.16", "etcd")
	Program(t, version, "kube-apiserver") // If it is missing, the test ends before anything is started.
	// An address of its own means that no other process can take its ports.
	host := cmp.Or(o.Host, fmt.Sprintf("127.%d.%d.%d", 1+rand.IntN(250), 1+rand.IntN(250), 1+rand.IntN(250)))
	p := &Plane{
		Version: version, Dir: t.TempDir(), Address: host + ":6443", t: t, tokens: map[string]string{},
		processes: map[string]*process{},
	}
	if !o.Large {
		p.env = []string{"GOGC=400"}
	}
	t.Cleanup(p.stop)
	p.writeCredentials(host)

	p.EtcdURL = "http://" + host + ":2379"
	p.start(Etcd, etcd, "--data-dir=etcd", "--unsafe-no-fsync", "--backend-batch-interval=2s",
		"--quota-backend-bytes=8000000000",
		"--listen-client-urls="+p.EtcdURL, "--advertise-client-urls="+p.EtcdURL, "--listen-peer-urls=http://"+host+":2380")
	kubeconfig := p.Kubeconfig(Admin)
	p.startAPIServer(host, o)

	stage, err := fakenode.New(p.Config(Admin), Grace)
	p.must(err)
	p.Stage = stage
	p.Listen = true // simulated kubelets serve on real ports
	if o.Host == "" {
		p.AnnounceGrace() // makes a controller manager's pod whose flags show Grace
	}
	if !o.Bare {
		p.startControllers(host, kubeconfig, o)
	}
	return p
}

// startAPIServer returns once the server answers.
func (p *Plane) startAPIServer(host string, o Options) {
	const plugins = "NamespaceLifecycle,PodNodeSelector,DefaultTolerationSeconds,ResourceQuota"
	etcdURL := p.EtcdURL
	if o.CacheLag > 0 {
		etcdURL = p.startLateEtcd(o.CacheLag)
	}
	flags := []string{
		"--etcd-servers=" + etcdURL, "--bind-address=" + host, "--advertise-address=" + host,
		"--external-hostname=localhost", "--secure-port=6443", "--endpoint-reconciler-type=none",
		"--cert-dir=certs", "--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key", "--client-ca-file=clients.crt",
		"--token-auth-file=tokens.csv", "--authorization-mode=Node,RBAC", "--service-account-key-file=tls.key",
		"--service-cluster-ip-range=10.96.0.0/24", "--allow-privileged", "--kubelet-preferred-address-types=InternalIP",
	}
	if p.Version == Old {
		flags = append(flags, "--insecure-port=0", "--admission-control="+plugins)
	} else {
		flags = append(flags, "--enable-admission-plugins="+plugins, "--disable-admission-plugins=ServiceAccount",
			"--service-account-signing-key-file=tls.key", "--service-account-issuer=https://localhost")
	}
	if o.DefaultSelector != "" {
		p.write("selector.yaml", "podNodeSelectorPluginConfig:\n  clusterDefaultNodeSelector: "+o.DefaultSelector+"\n")
		p.write("admission.yaml", "apiVersion: apiserver.k8s.io/v1alpha1\nkind: AdmissionConfiguration\nplugins:\n"+
			"- {name: PodNodeSelector, path: selector.yaml}\n")
		flags = append(flags, "--admission-control-config-file="+filepath.Join(p.Dir, "admission.yaml"))
	}
	p.start(APIServer, Program(p.t, p.Version, APIServer), append(flags, o.APIFlags...)...)
	p.awaitServer()
}

// startControllers starts the controller manager and the scheduler. Neither serves a port.
func (p *Plane) startControllers(host, kubeconfig string, o Options) {
	shared := []string{
		"--kubeconfig=" + kubeconfig, fmt.Sprint("--leader-elect=", o.Elect), "--kube-api-qps=200", "--kube-api-burst=300",
	}
	lifecycle := "nodelifecycle"
	switch p.Version {
	case Old:
		lifecycle = "node"
		shared = append(shared, "--port=0", "--address="+host)
	case Middle:
		shared = append(shared, "--secure-port=0", "--bind-address="+host)
	case New:
		lifecycle += ",taint-eviction-controller"
		shared = append(shared, "--secure-port=0")
	default:
		shared = append(shared, "--secure-port=0")
	}
	controllers := []string{
		"--controllers=daemonset,deployment,replicaset,statefulset,garbagecollector,podgc,resourcequota,disruption," +
			"namespace,persistentvolume-binder," + lifecycle,
	}
	if o.Host != "" { // Real nodes run Services and Jobs too.
		controllers[0] += ",endpointslice,job,ttl-after-finished"
	}
	if o.Host == "" {
		controllers = append(controllers, "--node-monitor-grace-period="+Grace.String(), "--node-monitor-period=1s")
	}
	p.start(Controllers, Program(p.t, p.Version, Controllers), slices.Concat(shared, controllers)...)
	p.start(Scheduler, Program(p.t, p.Version, Scheduler), shared...)
}

// writeCredentials writes the server's certificate and key, an authority for client certificates, and each user's
// token.
func (p *Plane) writeCredentials(host string) {
	// The certificate that 1.9 makes for itself is of no use to a current Go client.
	loopbackAndService := []net.IP{net.IPv4(127, 0, 0, 1), net.IPv4(10, 96, 0, 1)}
	certificate, key, err := cert.GenerateSelfSignedCertKey(host, loopbackAndService, nil)
	p.must(err)
	p.CA = p.write("tls.crt", string(certificate))
	p.write("tls.key", string(key))
	signer, err := keyutil.ParsePrivateKeyPEM(key)
	p.must(err)
	authority, err := cert.NewSelfSignedCACert(cert.Config{
		CommonName: "clients", NotBefore: time.Now().Add(-48 * time.Hour),
	}, signer.(crypto.Signer))
	p.must(err)
	p.write("clients.crt", string(pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: authority.Raw})))
	var tokens string
	for user, group := range map[string]string{Admin: "system:masters", Alice: "users", Bob: "users"} {
		p.tokens[user] = cryptorand.Text()
		tokens += fmt.Sprintf("%s,%s,%[2]s,%s\n", p.tokens[user], user, group)
	}
	p.write("tokens.csv", tokens)
}

// ContextName is the name of the only context in the plane's kubeconfigs.
func (p *Plane) ContextName() string { return "lab-" + p.Version }

// Config returns a user's client configuration.
func (p *Plane) Config(user string) *rest.Config {
	return &rest.Config{
		Host: "https://" + p.Address, BearerToken: p.tokens[user], TLSClientConfig: rest.TLSClientConfig{CAFile: p.CA},
	}
}

// Target returns the cluster as that user reaches it.
func (p *Plane) Target(user string) login.Target {
	return login.Target{
		Context: p.ContextName(), Namespace: metav1.NamespaceDefault, Load: func() (*rest.Config, error) {
			return p.Config(user), nil
		},
	}
}

// Kubeconfig writes a user's kubeconfig and returns its path.
func (p *Plane) Kubeconfig(user string, edits ...func(*api.Cluster, *api.AuthInfo)) string {
	name := p.ContextName()
	path := filepath.Join(p.Dir, user+".kubeconfig")
	server := &api.Cluster{Server: "https://" + p.Address, CertificateAuthority: p.CA}
	login := &api.AuthInfo{Token: p.tokens[user]}
	for _, edit := range edits {
		edit(server, login)
	}
	// The file is written aside and then renamed, so that no reader sees half of it.
	p.must(clientcmd.WriteToFile(api.Config{
		CurrentContext: name, Contexts: map[string]*api.Context{name: {Cluster: name, AuthInfo: name}},
		Clusters: map[string]*api.Cluster{name: server}, AuthInfos: map[string]*api.AuthInfo{name: login},
	}, path+".new"))
	p.must(os.Rename(path+".new", path))
	return path
}

// Kubectl runs the kubectl of the same version as Admin, and returns what it prints.
func (p *Plane) Kubectl(args ...string) string {
	p.t.Helper()
	cmd := exec.Command(Program(p.t, p.Version, "kubectl"),
		append([]string{"--kubeconfig", filepath.Join(p.Dir, Admin+".kubeconfig")}, args...)...)
	var stderr bytes.Buffer
	cmd.Env = append(os.Environ(), "HOME="+p.Dir)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		p.t.Fatalf("kubectl %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return string(out)
}

// RunShell runs a line of shell as Admin, with the kubectl of the same version.
func (p *Plane) RunShell(line string) error {
	shell := exec.Command("/bin/sh", "-c", line)
	shell.Env = []string{
		"PATH=" + filepath.Dir(Program(p.t, p.Version, "kubectl")) + ":/usr/bin:/bin", "HOME=" + p.Dir,
		"KUBECONFIG=" + filepath.Join(p.Dir, Admin+".kubeconfig"),
	}
	if out, err := shell.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", line, err, out)
	}
	return nil
}

func (p *Plane) write(name, content string) string {
	path := filepath.Join(p.Dir, name)
	p.must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (p *Plane) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// Await polls until check returns nil, and fails with its last error if that takes two minutes.
func Await(t T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain: %v", err)
		}
	}
}

// AwaitRight waits until the authorizer has seen the binding that gives the user a right.
func (p *Plane) AwaitRight(user, verb, resource, namespace string) {
	p.t.Helper()
	Await(p.t, func() error {
		review, err := p.Client.AuthorizationV1().SubjectAccessReviews().Create(p.Context(),
			&authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User:               user,
				ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Resource: resource, Namespace: namespace},
			}}, metav1.CreateOptions{})
		if err == nil && !review.Status.Allowed {
			return fmt.Errorf("%s may not %s %s", user, verb, resource)
		}
		return err
	})
}

// For returns the same control plane for another test, which then gets the failures and cleanups of its own calls.
func (p *Plane) For(t T) *Plane {
	shared := *p
	shared.t = t
	return &shared
}

//go:build unix

package cluster_test

import (
	cryptorand "crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"kubevitals/watch"
	"kubevitals/watch/cluster"
	"kubevitals/watch/cluster/login"
	"kubevitals/watch/cluster/transport"
	"kubevitals/watch/lab"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func target(t *testing.T, kubeconfig string, edits ...func(*genericclioptions.ConfigFlags)) login.Target {
	t.Helper()
	flags := genericclioptions.NewConfigFlags(false)
	*flags.KubeConfig = kubeconfig
	for _, edit := range edits {
		edit(flags)
	}
	k := must(login.ReadKubeconfig(flags))
	return must(k.Target(k.Current))
}

// clientCertificate is an administrator's, signed by the plane's authority.
func clientCertificate(p *lab.Plane, until time.Time) func(*api.Cluster, *api.AuthInfo) {
	keyPEM := must(os.ReadFile(filepath.Join(p.Dir, "tls.key")))
	key := must(keyutil.ParsePrivateKeyPEM(keyPEM)).(*rsa.PrivateKey)
	der := must(x509.CreateCertificate(cryptorand.Reader, &x509.Certificate{
		SerialNumber: big.NewInt(2), Subject: pkix.Name{CommonName: "root", Organization: []string{"system:masters"}},
		NotBefore: time.Now().Add(-24 * time.Hour), NotAfter: until,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, must(cert.CertsFromFile(filepath.Join(p.Dir, "clients.crt")))[0], key.Public(), key))
	return func(_ *api.Cluster, user *api.AuthInfo) {
		*user = api.AuthInfo{
			ClientCertificateData: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), ClientKeyData: keyPEM,
		}
	}
}

// saying returns a test for a snapshot in which the nodes' stream gives the text as its reason.
func saying(text string) func(*watch.Snapshot) bool {
	return func(s *watch.Snapshot) bool { return strings.Contains(s.Streams[watch.Nodes].Reason, text) }
}

func TestLoginsAndRights(t *testing.T) {
	t.Parallel()
	p := lab.Start(t, lab.New, lab.Options{Bare: true})
	p.Pool("n", 2)
	p.DaemonSet("n", "agent")
	token := p.Config(lab.Admin).BearerToken
	// plugin returns a kubeconfig that runs the script, and a count of its runs.
	plugin := func(t *testing.T, script string) (string, func() int) {
		tally := filepath.Join(t.TempDir(), "runs")
		return p.Kubeconfig(path.Base(t.Name()), func(_ *api.Cluster, user *api.AuthInfo) {
			user.Exec = &api.ExecConfig{
				APIVersion: "client.authentication.k8s.io/v1beta1", Command: "sh",
				Args: []string{"-c", `echo >>"$0"; ` + script, tally},
			}
		}), func() int { return len(must(os.ReadFile(tally))) }
	}

	t.Run("an expired certificate is named, and its renewal picked up", func(t *testing.T) {
		w := lab.Watch(t, target(t, p.Kubeconfig("cert", clientCertificate(p, time.Now().Add(-time.Hour)))))
		w.Await("expired", saying("your client certificate expired at"))
		p.Kubeconfig("cert", clientCertificate(p, time.Now().Add(time.Hour)))
		w.Await("live", allLive)
	})
	t.Run("an expired token is named", func(t *testing.T) {
		jwt := "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp":1700000000}`)) + ".x"
		w := lab.Watch(t, target(t, p.Kubeconfig("jwt", func(_ *api.Cluster, user *api.AuthInfo) { user.Token = jwt })))
		w.Await("expired", saying("your token expired at 2023-11-14"))
	})
	t.Run("a plugin is run again when its token expires", func(t *testing.T) {
		kubeconfig, runs := plugin(t, `echo '{"status":{"token":"`+token+`","expirationTimestamp":"'$(date -u +%FT%TZ)'"}}'`)
		s := lab.Watch(t, target(t, kubeconfig)).Await("renewed", func(s *watch.Snapshot) bool {
			return allLive(s) && runs() >= 2
		})
		if len(s.Gaps) > 0 {
			t.Errorf("renewing made gaps: %v", s.Gaps)
		}
	})
	t.Run("a plugin is run again for a 401, also after a renewal", func(t *testing.T) {
		// Its first token expires at once, its second is revoked, and its third is good.
		kubeconfig, runs := plugin(t, `n=$(($(wc -l <"$0"))); [ $n = 1 ] && end=$(date -u +%FT%TZ) || end=2099-01-01T00:00:00Z
			echo '{"status":{"token":"run-'$n'","expirationTimestamp":"'$end'"}}'`)
		front := p.Front()
		chosen := target(t, kubeconfig)
		var served, third atomic.Int64
		front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			presented := r.Header.Get("Authorization")
			switch {
			case presented == "Bearer run-2" && served.Load() > 0:
				http.Error(w, "revoked", http.StatusUnauthorized)
				return
			case presented == "Bearer run-2" && r.URL.Query().Get("timeoutSeconds") == "5":
				defer served.Add(1) // by the end of a whole watch, the client has long seen the token accepted
			case presented == "Bearer run-3":
				third.Add(1)
			}
			r.Header.Set("Authorization", "Bearer "+token)
			next.ServeHTTP(w, r)
		})
		load := chosen.Load
		chosen.Load = func() (*rest.Config, error) {
			config := must(load())
			config.Host = front.URL
			config.TLSClientConfig = rest.TLSClientConfig{CAData: front.CA}
			return config, nil
		}
		lab.Watch(t, chosen).Await("live with the third", func(s *watch.Snapshot) bool {
			if saying("rejects the login plugin's credentials")(s) {
				t.Fatalf("it gave up after %d runs", runs())
			}
			return allLive(s) && third.Load() > 0
		})
	})
	for name, c := range map[string]struct{ script, says string }{
		"fails":       {"echo no SSO session >&2; exit 3", "exit status 3): no SSO session"},
		"hangs":       {"echo visit the login page >&2; sleep 600", "waiting for the login plugin sh: visit the login page"},
		"is rejected": {`echo '{"status":{"token":"wrong"}}'`, "rejects the login plugin's credentials"},
	} {
		t.Run("a plugin that "+name+" is shown, and not run in a loop", func(t *testing.T) {
			kubeconfig, runs := plugin(t, c.script)
			chosen := target(t, kubeconfig)
			var attempts atomic.Int64
			load := chosen.Load
			chosen.Load = func() (*rest.Config, error) {
				attempts.Add(1)
				return load()
			}
			lab.Watch(t, chosen).Await(c.says, func(s *watch.Snapshot) bool {
				return saying(c.says)(s) && (name == "hangs" || attempts.Load() >= 4)
			})
			if runs() != 1 {
				t.Errorf("it ran %d times", runs())
			}
		})
	}
	t.Run("an OIDC provider's token is sent", func(t *testing.T) {
		jwt := "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp":4000000000}`)) + ".x"
		front := p.Front()
		front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			r.Header.Set("Authorization", strings.Replace(r.Header.Get("Authorization"), jwt, token, 1))
			next.ServeHTTP(w, r)
		})
		lab.Watch(t, target(t, p.Kubeconfig("oidc", func(c *api.Cluster, user *api.AuthInfo) {
			*c = api.Cluster{Server: front.URL, CertificateAuthorityData: front.CA}
			user.AuthProvider = &api.AuthProviderConfig{
				Name: "oidc", Config: map[string]string{"idp-issuer-url": front.URL, "client-id": "c", "id-token": jwt},
			}
		}))).Await("live", allLive)
	})
	t.Run("a proxy is used", func(t *testing.T) {
		var tunnels atomic.Int64
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			tunnels.Add(1)
			server := must(net.Dial("tcp", p.Address))
			client, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
			go func() {
				_, _ = io.Copy(server, client)
				_ = server.Close()
			}()
			_, _ = io.Copy(client, server)
			_ = client.Close()
		}))
		t.Cleanup(proxy.Close)
		lab.Watch(t, target(t, p.Kubeconfig(lab.Admin, func(c *api.Cluster, _ *api.AuthInfo) { c.ProxyURL = proxy.URL }))).
			Await("live through the proxy", func(s *watch.Snapshot) bool { return allLive(s) && tunnels.Load() > 0 })
		p.Kubeconfig(lab.Admin)
	})
	t.Run("a user confined to a namespace gets its DaemonSets", func(t *testing.T) {
		p.Kubectl("-n", "n", "create", "role", "own", "--verb=list,watch", "--resource=pods,daemonsets")
		p.Kubectl("-n", "n", "create", "rolebinding", "own", "--role=own", "--user="+lab.Alice)
		p.AwaitRight(lab.Alice, "list", "pods", "n")
		s := lab.Watch(t, target(t, p.Kubeconfig(lab.Admin), func(f *genericclioptions.ConfigFlags) {
			*f.Impersonate = lab.Alice
			*f.Namespace = "n"
		})).Snapshot(0)
		if len(s.DaemonSets) != 1 || s.Streams[watch.Pods].Namespace != "n" ||
			s.Streams[watch.Nodes].Why() != "forbidden: needs list and watch on nodes" {
			t.Errorf("%d DaemonSets, streams %v", len(s.DaemonSets), s.Streams)
		}
	})
	t.Run("a user without Leases or the proxy gets no late heartbeats, and is told", func(t *testing.T) {
		p.Kubectl("create", "clusterrole", "nodes", "--verb=list,watch", "--resource=nodes")
		p.Kubectl("create", "clusterrolebinding", "nodes", "--clusterrole=nodes", "--user="+lab.Bob)
		p.AwaitRight(lab.Bob, "list", "nodes", "")
		s := lab.Watch(t, p.Target(lab.Bob)).Await("a grace later", func(s *watch.Snapshot) bool {
			return s.Heard.Sub(s.Resumed) > lab.Grace
		})
		if len(alarms(s)) > 0 || !strings.Contains(s.Streams[watch.Leases].Reason, "leases in kube-node-lease") ||
			!strings.Contains(s.Nodes[0].SampleErr, "nodes/proxy") {
			t.Errorf("%v; %v; %q", alarms(s), s.BlindStreams(), s.Nodes[0].SampleErr)
		}
	})
	t.Run("read-only holds at the transport", func(t *testing.T) {
		w := lab.Watch(t, p.Target(lab.Admin), cluster.Options{ReadOnly: true})
		client := must(kubernetes.NewForConfig(must(w.Config())))
		err := client.CoreV1().Nodes().Delete(t.Context(), "n-1", metav1.DeleteOptions{})
		if !errors.Is(err, transport.ErrReadOnly) || p.Kubelet("n-1").StoredNode() == nil {
			t.Errorf("got %v", err)
		}
	})
	t.Run("a node that serves no log says how", func(t *testing.T) {
		front := p.Front()
		front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.Contains(r.URL.Path, "/n-4/proxy/") {
				http.Error(w, "logs endpoint is disabled.", http.StatusMethodNotAllowed)
				return
			}
			next.ServeHTTP(w, r)
		})
		w := lab.Watch(t, front.Target(lab.Admin))
		p.Kubelet("n-1").HideLog()
		p.Kubelet("n-2").Die()
		for node, want := range map[string]string{
			"n-1": "no journal on disk", "n-2": "does not answer", "n-3": "no node", "n-4": "enableSystemLogHandler",
		} {
			if _, err := w.Log(t.Context(), node); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: %v", node, err)
			}
		}
	})
}

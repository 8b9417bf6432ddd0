package lab

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// The components that a test may stop.
const (
	Etcd        = "etcd"
	APIServer   = "kube-apiserver"
	Controllers = "kube-controller-manager"
	Scheduler   = "kube-scheduler"
)

// A process is a running component.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

// start runs a component in the plane's folder, with its output in NAME.log there.
func (p *Plane) start(name, program string, args ...string) {
	cmd := exec.Command(program, args...)
	cmd.Dir = p.Dir
	cmd.Env = append(os.Environ(), p.env...)
	running, err := startProcess(cmd, name)
	p.must(err)
	p.processes[name] = running
}

// Run starts a server in the folder, and kills it when the test ends.
func Run(t T, dir, program string, args ...string) {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	running, err := startProcess(cmd, filepath.Base(program))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(running.kill)
}

// startProcess starts the command, with its output in NAME.log in its folder.
func startProcess(cmd *exec.Cmd, name string) (*process, error) {
	output, err := os.OpenFile(filepath.Join(cmd.Dir, name+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	cmd.Stdout = output
	cmd.Stderr = output
	dieWithUs(cmd)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	running := &process{cmd, make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(running.exited)
	}()
	return running, nil
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // It may be dead already.
	<-p.exited
}

// awaitServer waits until the API server is healthy, and has made the last of its own namespaces.
func (p *Plane) awaitServer() {
	config := p.Config(Admin)
	config.Timeout = 5 * time.Second
	client, err := kubernetes.NewForConfig(config)
	p.must(err)
	Await(p.t, func() error {
		select {
		case <-p.processes[APIServer].exited:
			output, _ := os.ReadFile(filepath.Join(p.Dir, APIServer+".log"))
			p.t.Fatalf("the API server ended:\n%s", output[max(0, len(output)-2000):])
		default:
		}
		if err := client.Discovery().RESTClient().Get().AbsPath("/healthz").Do(context.Background()).Error(); err != nil {
			return err
		}
		last := corev1.NamespaceNodeLease
		if p.Version == Old { // Kubernetes 1.9 has no namespace for Leases.
			last = metav1.NamespacePublic
		}
		_, err := client.CoreV1().Namespaces().Get(context.Background(), last, metav1.GetOptions{})
		return err
	})
}

// Signal sends a signal to a component: SIGSTOP to freeze it, say.
func (p *Plane) Signal(component string, sig os.Signal) {
	p.must(p.processes[component].cmd.Process.Signal(sig))
}

// PID is the ID of a component's process.
func (p *Plane) PID(component string) int { return p.processes[component].cmd.Process.Pid }

// Kill ends a component at once.
func (p *Plane) Kill(component string) { p.processes[component].kill() }

// Restart starts components that were killed, and waits for the API to answer. Those after the API server start only
// once it does.
func (p *Plane) Restart(components ...string) {
	for _, component := range components {
		was := p.processes[component].cmd
		p.start(component, was.Path, was.Args[1:]...)
		if component == APIServer {
			p.awaitServer()
		}
	}
	p.awaitServer()
}

// stop fails the test if staging a scenario went wrong, and kills every component.
func (p *Plane) stop() {
	if p.Stage != nil {
		if err := p.Err(); err != nil {
			p.t.Errorf("staging: %v", err)
		}
		p.Close()
	}
	for name := range p.processes {
		p.Kill(name)
	}
}

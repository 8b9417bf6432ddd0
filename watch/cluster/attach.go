package cluster

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/muesli/cancelreader"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/kubectl/pkg/util/term"
	"k8s.io/streaming/pkg/httpstream"

	"kubevitals/watch"
)

// Attach joins the terminal to that of a pod's only container, until its program ends.
func (c *Conn) Attach(ctx context.Context, pod watch.Ref, keyboard io.Reader, screen io.Writer) error {
	config, err := c.client.DirectConfig()
	if err != nil {
		return err
	}
	client, err := coreclient.NewForConfig(config)
	if err != nil {
		return err
	}
	address := client.RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("attach").
		VersionedParams(&corev1.PodAttachOptions{Stdin: true, Stdout: true, TTY: true}, scheme.ParameterCodec).URL()
	executor, err := newExecutor(config, address)
	if err != nil {
		return err
	}
	// A read that outlived the stream would take the next key from the dashboard.
	keys, err := cancelreader.NewReader(keyboard)
	if err != nil {
		return err
	}
	defer keys.Close()
	defer keys.Cancel()
	tty := term.TTY{In: keyboard, Out: screen, Raw: true}
	options := remotecommand.StreamOptions{
		// The first prompt came before we did, so a return asks for another.
		Stdin: io.MultiReader(strings.NewReader("\r"), keys), Stdout: screen, Tty: true,
	}
	if sizes := tty.MonitorSize(tty.GetSize()); sizes != nil {
		options.TerminalSizeQueue = sizeQueue{sizes}
	}
	return tty.Safe(func() error { return executor.StreamWithContext(ctx, options) })
}

// newExecutor uses a WebSocket, and the older SPDY with a server or a proxy that has none.
func newExecutor(config *rest.Config, address *url.URL) (remotecommand.Executor, error) {
	newer, err := remotecommand.NewWebSocketExecutor(config, http.MethodGet, address.String())
	if err != nil {
		return nil, err
	}
	older, err := remotecommand.NewSPDYExecutor(config, http.MethodPost, address)
	if err != nil {
		return nil, err
	}
	return remotecommand.NewFallbackExecutor(newer, older, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
}

// A sizeQueue passes on the sizes of kubectl's terminal in client-go's type.
type sizeQueue struct{ sizes term.TerminalSizeQueue }

func (q sizeQueue) Next() *remotecommand.TerminalSize {
	return (*remotecommand.TerminalSize)(q.sizes.Next())
}

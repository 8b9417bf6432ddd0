package lab

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"time"
)

// startLateEtcd returns the URL of a proxy to etcd which delays watches alone. An API server that uses it reads and
// writes at once, while its caches are late, as a busy server's are.
func (p *Plane) startLateEtcd(lag time.Duration) string {
	etcd, err := url.Parse(p.EtcdURL)
	p.must(err)
	var grpc http.Protocols
	grpc.SetUnencryptedHTTP2(true)
	proxy := &httputil.ReverseProxy{
		Transport: &http.Transport{Protocols: &grpc}, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(etcd) },
		ModifyResponse: func(resp *http.Response) error {
			if path.Base(resp.Request.URL.Path) == "Watch" {
				resp.Body = lateBody{resp.Body, lag}
			}
			return nil
		},
	}
	server := httptest.NewUnstartedServer(proxy)
	server.Config.Protocols = &grpc
	server.Config.ErrorLog = proxy.ErrorLog
	server.Start()
	p.t.Cleanup(func() { _ = server.Config.Close() })
	return server.URL
}

// A lateBody holds back what it has read.
type lateBody struct {
	io.ReadCloser
	lag time.Duration
}

func (b lateBody) Read(data []byte) (int, error) {
	n, err := b.ReadCloser.Read(data)
	time.Sleep(b.lag)
	return n, err
}

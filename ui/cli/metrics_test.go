//go:build unix

package cli

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericclioptions"

	"kubevitals/ui/session"
	"kubevitals/ui/settings"
)

func TestMetricsAndHealthOfARecording(t *testing.T) {
	hub, err := session.NewHub(session.Options{
		Flags: &genericclioptions.ConfigFlags{}, Settings: &settings.Settings{},
		From: sampleRecording,
	})
	if err != nil {
		t.Fatal(err)
	}
	defer hub.Close()
	s, _ := hub.OpenInFront(hub.FirstContext)
	for path, want := range map[string]string{
		"/metrics": `kubevitals_findings{rule="stale-node",severity="critical"} 1`, "/healthz": "ok",
	} {
		w := httptest.NewRecorder()
		metricsHandler(s).ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
		if !strings.Contains(w.Body.String(), want) {
			t.Errorf("%s gives %s", path, w.Body)
		}
	}
}

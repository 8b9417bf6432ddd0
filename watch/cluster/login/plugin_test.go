package login

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd/api"
)

func TestAPluginThatAsksIsToldOfItsCluster(t *testing.T) {
	for want, extension := range map[string]runtime.Object{
		`"config":null`: nil, `"config":{"audience":"x"}`: &runtime.Unknown{Raw: []byte(`{"audience":"x"}`)},
	} {
		got, err := execInfo(&rest.Config{
			Host: "https://127.0.0.1:1", ExecProvider: &api.ExecConfig{ProvideClusterInfo: true, Config: extension},
		}, false)
		if err != nil || !strings.Contains(got, `"server":"https://127.0.0.1:1"`) || !strings.Contains(got, want) {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

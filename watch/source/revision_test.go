package source

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func TestARevisionKeepsItsImagesAndNoSecret(t *testing.T) {
	of := func(kind string) *appsv1.ControllerRevision {
		return &appsv1.ControllerRevision{
			ObjectMeta: metav1.ObjectMeta{
				Name: kind, OwnerReferences: []metav1.OwnerReference{{Kind: kind, UID: "u", Controller: new(true)}},
				Annotations: map[string]string{"kubernetes.io/change-cause": "kubectl set env ds/a PASSWORD=hunter2"},
			},
			Revision: 3,
			Data: runtime.RawExtension{Raw: []byte(`{"spec":{"template":{"$patch":"replace","spec":{"containers":[` +
				`{"name":"a","image":"a:3","env":[{"name":"PASSWORD","value":"hunter2"}]}]}}}}`)},
		}
	}
	got := kept(Revisions, of("DaemonSet"), of("StatefulSet"))
	text := fmt.Sprint(got)
	keepsEnough := strings.Contains(text, "[a:3]") && strings.Contains(text, "kubectl set env")
	if len(got) != 1 || got[0].Value.Number != 3 || !keepsEnough || strings.Contains(text, "hunter2") {
		t.Errorf("got %s", text)
	}
}

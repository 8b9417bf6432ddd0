package source

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/randfill"
)

// secretTexts are ways in which a secret gets into an object. Each has @@ in the secret's place.
var secretTexts = []string{
	"password=@@", "pull https://robot:@@@registry.example/v2/", "https://@@@errors.example/4", `["--token","@@"]`,
	"Exec lifecycle hook ([register @@]) for Container", "SECRET_KEY_BASE=@@", "ghp_@@",
	"https://hooks.slack.com/services/T0/B0/@@",
}

func TestNoSourceKeepsASecretFromAnyString(t *testing.T) {
	const secret = "Zq7sEcr3tXq7Zp1Lm9wK4"
	for seed := range int64(60) {
		fill := randfill.NewWithSeed(seed).NilChance(0.1).NumElements(1, 2).MaxDepth(14).Funcs(
			func(s *string, c randfill.Continue) {
				// Some are so long that the place at which a message is cut falls inside the secret.
				padding := []string{"", "", strings.Repeat("x", 375+c.Intn(40)) + " "}[c.Intn(3)]
				text := strings.Replace(secretTexts[c.Intn(len(secretTexts))], "@@", secret, 1)
				*s = padding + text + strings.Repeat(" and so on", len(padding)/4)
			},
			func(q *resource.Quantity, _ randfill.Continue) { *q = resource.MustParse("1") },
			func(f *metav1.FieldsV1, _ randfill.Continue) {},
			func(r *runtime.RawExtension, _ randfill.Continue) {},
		)
		for _, s := range All() {
			object := s.New()
			fill.Fill(object)
			if e, isEvent := object.(*corev1.Event); isEvent {
				e.Type = corev1.EventTypeWarning
			}
			if seed%2 == 0 {
				daemonSet := metav1.OwnerReference{APIVersion: "apps/v1", Kind: "DaemonSet", Controller: new(true)}
				object.SetOwnerReferences([]metav1.OwnerReference{daemonSet})
			}
			kept, err := json.Marshal(s.Observe(object).Safe())
			if at := strings.Index(string(kept), secret[:4]); err != nil || at >= 0 {
				t.Fatalf("seed %d, %s: %v; it keeps %s", seed, s.Name, err, kept[max(0, at-500):min(len(kept), at+40)])
			}
		}
	}
}

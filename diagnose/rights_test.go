package diagnose_test

import (
	"os"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"
	"sigs.k8s.io/yaml"

	"kubevitals/diagnose/fixes"
	"kubevitals/watch/source"
)

func TestTheDocumentedRolesCoverEverySourceAndRemedy(t *testing.T) {
	file, err := os.ReadFile("../docs/rights.yaml")
	if err != nil {
		t.Fatal(err)
	}
	roles := map[string][]rbacv1.PolicyRule{}
	for document := range strings.SplitSeq(string(file), "\n---\n") {
		var role rbacv1.ClusterRole
		if err := yaml.UnmarshalStrict([]byte(document), &role); err != nil {
			t.Fatal(err)
		}
		roles[role.Name] = role.Rules
	}
	demand := func(role, group, resource, object string, verbs ...string) {
		needed := rbacv1.PolicyRule{
			APIGroups: []string{group}, Resources: []string{resource}, ResourceNames: strings.Fields(object), Verbs: verbs,
		}
		if covered, lacks := validation.Covers(roles[role], []rbacv1.PolicyRule{needed}); !covered {
			t.Errorf("in docs/rights.yaml, %s lacks %v", role, lacks)
		}
	}
	for _, s := range source.All() {
		demand("kubevitals-read", s.Group(), s.Resource, s.ObjectName, "list", "watch")
	}
	demand("kubevitals-inspect", "", "nodes/proxy", "", "get")
	demand("kubevitals-inspect", "", "pods/log", "", "get")
	for _, remedy := range fixes.All() {
		for _, right := range remedy.Rights {
			demand("kubevitals-fix", right.Group, right.Resource, "", right.Verb)
		}
	}
}

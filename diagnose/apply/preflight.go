package apply

import (
	"context"
	"fmt"
	"path"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/watch"
)

// maxProbed bounds the steps that are tried out beforehand, or read back afterwards.
const maxProbed = 10

// dryRuns is false for a server before 1.13, which does not know dryRun, and would really write.
func (p *planner) dryRuns() bool { return p.server.Minor >= 13 }

// preflight asks the server whether this user may, and whether it would accept
// the change. It returns the reason if not.
func (p *planner) preflight(ctx context.Context) string {
	asked, tried := map[authorizationv1.ResourceAttributes]bool{}, 0
	for _, s := range p.steps {
		r := s.Object.Resource()
		need := authorizationv1.ResourceAttributes{
			Verb: string(s.Verb), Group: r.Group, Resource: r.Resource, Namespace: s.Object.Namespace,
		}
		if s.Verb == evict {
			need.Verb, need.Subresource = "create", "eviction"
		}
		if !asked[need] {
			asked[need] = true
			need.Name = s.Object.Name
			if s.Object.Kind == watch.KindNamespace {
				need.Namespace = s.Object.Name
			}
			review, err := p.typed.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx,
				&authorizationv1.SelfSubjectAccessReview{
					Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &need},
				}, metav1.CreateOptions{})
			if err == nil && !review.Status.Allowed {
				return fmt.Sprintf("you may not %s: it needs %s on %s", s, need.Verb, path.Join(need.Resource, need.Subresource))
			}
		}
		if !p.dryRuns() || s.Verb == evict || tried == maxProbed {
			continue
		}
		tried++
		now, err := p.find(ctx, s.Object)
		if err == nil && (now != nil || s.Verb == create) {
			_, err = p.write(ctx, s, now, []string{metav1.DryRunAll})
		}
		if apierrors.IsInvalid(err) && !objectChanged(err) || apierrors.IsForbidden(err) ||
			apierrors.IsBadRequest(err) && !strings.Contains(err.Error(), "dry run") {
			return fmt.Sprintf("the server would refuse to %s: %v", s, err)
		}
	}
	return ""
}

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
	"kubevitals/watch/source"
)

// maxTried bounds the steps that are tried out beforehand, or read back afterwards.
const maxTried = 10

// hasDryRun is false for a server before 1.13, which does not know dryRun, and would really write.
func hasDryRun(server watch.Server) bool { return server.Minor >= 13 }

// preflight asks the server whether this user may make the writes, and whether it would accept them.
// It returns the reason if not.
// Each right is asked for once. Only the first maxTried steps that are not evictions get a dry run.
func (p *planner) preflight(ctx context.Context) string {
	asked := map[authorizationv1.ResourceAttributes]bool{}
	var tried int
	for _, s := range p.steps {
		if right := s.right(); !asked[right] {
			asked[right] = true
			if p.isDenied(ctx, right, s.Object) {
				return fmt.Sprintf("you may not %s: it needs %s on %s", s, right.Verb, path.Join(right.Resource, right.Subresource))
			}
		}
		if !hasDryRun(p.server) || s.Verb == evict || tried == maxTried {
			continue
		}
		tried++
		if err := p.dryRun(ctx, s); predictsRefusal(err) {
			return fmt.Sprintf("the server would refuse to %s: %v", s, err)
		}
	}
	return ""
}

// right is what the step needs the user to be allowed.
func (s *step) right() authorizationv1.ResourceAttributes {
	r := source.ResourceOf(s.Object.Kind)
	right := authorizationv1.ResourceAttributes{
		Verb: string(s.Verb), Group: r.Group, Resource: r.Resource, Namespace: s.Object.Namespace,
	}
	if s.Verb == evict {
		right.Verb = "create"
		right.Subresource = "eviction"
	}
	return right
}

// isDenied reports whether the server says that the user lacks the right on that object. No answer is no denial.
func (a api) isDenied(ctx context.Context, right authorizationv1.ResourceAttributes, object watch.Ref) bool {
	right.Name = object.Name
	if object.Kind == watch.KindNamespace { // The server authorizes a Namespace as lying within itself.
		right.Namespace = object.Name
	}
	review, err := a.typed.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx,
		&authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &right},
		}, metav1.CreateOptions{})
	return err == nil && !review.Status.Allowed
}

// dryRun tries the step. It must be called only if the server has dry runs.
func (p *planner) dryRun(ctx context.Context, s *step) error {
	now, err := p.find(ctx, s.Object)
	if err != nil {
		return err
	}
	if now == nil && s.Verb != create { // The object is gone, so there is nothing to try.
		return nil
	}
	_, err = p.write(ctx, s, now, dryRunAll)
	return err
}

// predictsRefusal reports whether a dry run's error means that the real write would be refused too. A bad request that
// mentions "dry run" comes from a webhook which does not support dry runs, and says nothing of the real write.
func predictsRefusal(err error) bool {
	invalid := apierrors.IsInvalid(err) && !objectChanged(err)
	badRequest := apierrors.IsBadRequest(err) && !strings.Contains(err.Error(), "dry run")
	return invalid || badRequest || apierrors.IsForbidden(err)
}

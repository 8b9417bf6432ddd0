package session

import (
	"cmp"
	"context"

	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/foresee"
	"kubevitals/watch/proposal"
)

// ReadManifests reads manifests. An object that names no namespace gets that of the flag or the context, as in kubectl.
func (s *Session) ReadManifests(from proposal.Sources) (*proposal.Proposal, error) {
	from.Namespace = cmp.Or(from.Namespace, *s.options.Flags.Namespace, s.contextNamespace, "default")
	return proposal.Read(from)
}

// CanApply tells what applying the manifests would do. For a file, it goes by the objects that are saved in it.
func (s *Session) CanApply(ctx context.Context, p *proposal.Proposal) (*foresee.Forecast, error) {
	if !s.IsLive() {
		return apply.CanApplyAsSaved(s.Latest(), p)
	}
	return s.Fixer.CanApply(ctx, p)
}

package apply

import (
	"context"
	"slices"
	"sync"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/fixes"
)

// skips holds the nodes that the operator has taken out of a drain while it runs.
type skips struct {
	mu    sync.Mutex
	nodes []string
	// endTurn ends the turn of the node that is being drained.
	turn    string
	endTurn context.CancelFunc
}

// Skip has a running drain leave the node as it is now, and go on with the next. It may be called from any goroutine.
func (p *Plan) Skip(node string) {
	p.skips.mu.Lock()
	defer p.skips.mu.Unlock()
	if !slices.Contains(p.skips.nodes, node) {
		p.skips.nodes = append(p.skips.nodes, node)
	}
	if p.skips.turn == node {
		p.skips.endTurn()
	}
}

// Skipped lists the nodes that have been skipped.
func (p *Plan) Skipped() []string {
	p.skips.mu.Lock()
	defer p.skips.mu.Unlock()
	return slices.Clone(p.skips.nodes)
}

func (p *Plan) isSkipped(node string) bool { return slices.Contains(p.Skipped(), node) }

// beginTurn returns the context of a node's turn, which ends if the node is skipped.
func (p *Plan) beginTurn(ctx context.Context, node string) (context.Context, context.CancelFunc) {
	p.skips.mu.Lock()
	defer p.skips.mu.Unlock()
	ctx, p.skips.endTurn = context.WithCancel(ctx)
	p.skips.turn = node
	if slices.Contains(p.skips.nodes, node) {
		p.skips.endTurn()
	}
	return ctx, p.skips.endTurn
}

// unlessSkipped returns a result that is not waited for once its node has been skipped.
func (p *Plan) unlessSkipped(node string, result fixes.Result) fixes.Result {
	return func(v *facts.View) (bool, string) {
		if p.isSkipped(node) {
			return true, node + " was skipped"
		}
		return result(v)
	}
}

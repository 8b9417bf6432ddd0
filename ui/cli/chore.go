package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"kubevitals/diagnose/fixes"
	"kubevitals/ui/session"
	"kubevitals/watch"
)

// choreFlags holds the flags of fix that say themselves what to change on nodes.
type choreFlags struct {
	labels, taints []string
	reason         string
}

func (c *choreFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&c.labels, "label", nil, "set labels of nodes as key=value, or remove them as key-")
	cmd.Flags().StringSliceVar(&c.taints, "taint", nil,
		"set taints as key[=value]:Effect, or remove them as key[:Effect]-")
	cmd.Flags().StringVar(&c.reason, "reason", "", "cordon the nodes, and note this as the reason")
	cmd.MarkFlagsMutuallyExclusive("label", "taint", "reason", "to-revision")
}

// parse returns the chore that the flags ask for, or nil. remedy is that of --remedy, and may be empty.
func (c *choreFlags) parse(remedy string) (chore fixes.Chore, err error) {
	var own string
	switch {
	case len(c.labels) > 0:
		own = fixes.EditLabels
		chore, err = fixes.LabelChore(c.labels)
	case len(c.taints) > 0:
		own = fixes.EditTaints
		chore, err = fixes.TaintChore(c.taints)
	case c.reason != "":
		own = fixes.Cordon
		chore = fixes.CordonChore(c.reason)
	case remedy == fixes.EditLabels || remedy == fixes.EditTaints:
		return nil, errors.New("say what to change, with --label or --taint")
	default:
		return nil, nil
	}
	if remedy != "" && remedy != own {
		return nil, fmt.Errorf("that flag is for the remedy %s; make the two changes one after the other", own)
	}
	return chore, err
}

func (a *app) doChore(
	ctx context.Context, s *session.Session, chore fixes.Chore, named []watch.Ref, consent consentFlags,
) error {
	d := s.Latest()
	nodes, err := findObjects(d, named)
	if err != nil {
		return err
	}
	offers, err := chore.Offers(d.View(), nodes)
	if err != nil {
		return err
	}
	return a.applyOffers(ctx, s, consent, offers...)
}

package ui

import (
	"errors"
	"strings"

	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
)

// This file holds the commands that change the marked nodes, or else the selected one. Each opens a plan.

func labelNodes(d *dashboard, edits string) error {
	chore, err := fixes.LabelChore(strings.Fields(edits))
	if err != nil {
		return err
	}
	return planChore(d, chore)
}

func taintNodes(d *dashboard, edits string) error {
	chore, err := fixes.TaintChore(strings.Fields(edits))
	if err != nil {
		return err
	}
	return planChore(d, chore)
}

func cordonNodes(d *dashboard, reason string) error {
	if reason == "" {
		return errors.New("give a reason, as in :cordon bad disk, ticket 4711; c cordons with none")
	}
	return planChore(d, fixes.CordonChore(reason))
}

func planChore(d *dashboard, chore fixes.Chore) error {
	if why := d.frame.CannotChange(); why != "" {
		return errors.New(why)
	}
	nodes := onlyMarkable(d.frame, d.marks.objects)
	if node, selected := d.selection().node(); selected && d.marks.isEmpty() {
		nodes = append(nodes, node)
	}
	if len(nodes) == 0 {
		return errors.New("select a node first, or mark several with space or *")
	}
	offers, err := chore.Offers(d.frame.Diagnosis.View(), nodes)
	if err != nil {
		return err
	}
	if p := openEmptyPlan(d); p != nil {
		const chosen = 0 // There is only one remedy.
		p.ShowOffers([][]finding.Offer{offers}, chosen)
	}
	return nil
}

package fixes

import (
	"slices"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// DeletePods deletes one pod, or a DaemonSet's stuck ones.
const DeletePods = "delete-pods"

func init() {
	register(Remedy{
		ID: DeletePods, Rank: 100, Rights: []Right{deletePods},
		For: func(v *facts.View, object watch.Ref) finding.Offer {
			if t := v.Table(object); t != nil {
				return OfferDeletePods(v, t, t.Troubles)
			}
			return offerDeletePod(v, object)
		},
		Plan: func(d *Draft) {
			if d.Offer.Subject.Kind == watch.KindPod {
				d.Operation = RemovePod
				return
			}
			planDaemonSet(func(d *Draft, t *placement.Table) {
				d.Delete, d.Reversal = d.stuckPods(t), "no: the controller makes new pods"
			})(d)
		},
	})
}

// OfferDeletePods returns the zero Offer if the remedy does not apply.
func OfferDeletePods(v *facts.View, t *placement.Table, rows []placement.Row) finding.Offer {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r placement.Row) bool {
		return r.Pod == nil || r.Pod.Deleting || r.State == placement.NodeDown
	})
	if len(rows) == 0 {
		return finding.Offer{}
	}
	o := placementOffer(t, rows, DeletePods, "Delete its "+words.Count(len(rows), "stuck pod"),
		"the controller makes new ones")
	command := []string{"delete", "pod", "-n", t.Namespace}
	for _, row := range rows {
		command = append(command, row.Pod.Name)
	}
	o.Command = v.Server.Command(command...)
	return o
}

func offerDeletePod(v *facts.View, ref watch.Ref) finding.Offer {
	if ref.Kind != watch.KindPod {
		return finding.Offer{}
	}
	for p := range v.Pods() {
		if p.Ref() == ref && !p.Deleting {
			return finding.Offer{
				ID: DeletePods, Title: "Delete the pod " + ref.String(), Cost: "its containers are stopped",
				Command: v.Server.Command("delete", "pod", ref.Name, "-n", ref.Namespace), Subject: ref, UID: p.UID,
			}
		}
	}
	return finding.Offer{}
}

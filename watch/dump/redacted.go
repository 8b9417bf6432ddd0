package dump

import (
	"fmt"
	"regexp"
	"strings"

	"kubevitals/watch"
)

var redaction = regexp.MustCompile(`(?i)xx|\bx\b|[*<\[]|\.\.\.|redact|hidden|obfuscated|scrubbed|removed|masked|^null$`)

var unpunctuated = strings.NewReplacer("-", "", ".", "")

// placeholder reports whether an ID or an address has been blanked out, so that two equal ones prove nothing.
func placeholder(id string) bool {
	digits := unpunctuated.Replace(id)
	return digits == "" || strings.Trim(digits, digits[:1]) == "" || redaction.MatchString(id)
}

// coexisted reports whether two Nodes were there at one time, so that their equal names can only be a redaction.
func coexisted(a, b *watch.Node) bool {
	return a != nil && b != nil && !a.Created.IsZero() && !b.Created.IsZero() && !a.Created.Equal(b.Created) &&
		a.Heartbeat.After(b.Created) && b.Heartbeat.After(a.Created)
}

// keepTwin adds an object whose name another has, under a number.
func (p *picture) keepTwin(o watch.Observation) {
	suffix := fmt.Sprint("#", p.twins+2)
	switch {
	case o.Node != nil:
		o.Node.Name += suffix
	case o.DaemonSet != nil:
		o.DaemonSet.Name += suffix
	case o.Pod != nil:
		o.Pod.Name += suffix
	case o.Event != nil:
		o.Event.UID += fmt.Sprint("#", len(p.seen))
		fallthrough
	default:
		p.seen = append(p.seen, o)
		return
	}
	p.twins++
	p.seen = append(p.seen, o)
}

// unredact drops the IDs that are placeholders, and gives every pod a UID of its own, since history goes by that.
func (p *picture) unredact() {
	owners := map[string]watch.Ref{}
	for _, o := range p.seen {
		if n := o.Node; n != nil {
			ids := &n.Identity
			for _, id := range []*string{
				&ids.ExternalID, &ids.ProviderID, &ids.MachineID, &ids.SystemUUID, &ids.BootID, &ids.Address,
			} {
				if placeholder(*id) {
					*id = ""
				}
			}
		}
		if pod := o.Pod; pod != nil {
			if owner, taken := owners[pod.UID]; taken && owner != pod.Ref() {
				pod.UID += "/" + pod.Ref().String()
			}
			owners[pod.UID] = pod.Ref()
		}
	}
	uids := map[watch.Ref]string{}
	for uid, ref := range owners {
		uids[ref] = max(uids[ref], uid)
	}
	for _, o := range p.seen {
		if e := o.Event; e != nil && e.Object.Kind == watch.KindPod {
			if owner, known := owners[e.About]; e.About == "" || known && owner != e.Object {
				e.About = uids[e.Object]
			}
		}
	}
}

package prom

import (
	"net"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"kubevitals/watch"
)

// hosts lists the nodes that have had each name and address. Clouds give an address to one node after another.
type hosts map[string][]*watch.NodeRecord

func nodesByHost(s *watch.Snapshot) hosts {
	h := hosts{}
	for _, n := range s.Nodes {
		h[n.Name] = append(h[n.Name], n)
		if address := addressOf(n); address != "" && address != n.Name {
			h[address] = append(h[address], n)
		}
	}
	return h
}

// nodeAt names the node that a series was scraped from at that time. That is the last to have been created by then.
func (h hosts) nodeAt(series model.Metric, at time.Time) string {
	var name string
	var latest time.Time
	for _, n := range h[hostOf(series)] {
		if created := firstCreated(n); !created.After(at) && !created.Before(latest) {
			name = n.Name
			latest = created
		}
	}
	return name
}

// firstCreated is when there first was a Node of this name, as far as is known.
func firstCreated(n *watch.NodeRecord) time.Time {
	if n.Life != nil {
		return n.Life.From
	}
	if node := n.LastKnown(); node != nil {
		return node.Created
	}
	return time.Time{}
}

// hostOf returns the name or the address of the machine that a series was scraped from.
func hostOf(series model.Metric) string {
	instance := string(series["instance"])
	if host, _, err := net.SplitHostPort(instance); err == nil {
		return host
	}
	return strings.Trim(instance, "[]")
}

func addressOf(n *watch.NodeRecord) string {
	if node := n.LastKnown(); node != nil {
		return node.Identity.Address
	}
	if n.Life != nil {
		return n.Life.Address
	}
	return ""
}

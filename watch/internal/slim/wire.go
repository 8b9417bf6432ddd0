package slim

import (
	"google.golang.org/protobuf/encoding/protowire"

	"kubevitals/watch"
)

// A mask lists the protobuf fields to keep, by number. An empty mask keeps the
// field whole.
type mask []mask

var whole = mask{}

// The masks hold the fields that Observe reads. A test checks on random objects
// that they lose nothing.
var (
	// name, namespace, uid, resourceVersion, creation and deletion time, labels, owners
	podMeta = mask{1: whole, 3: whole, 5: whole, 6: whole, 8: whole, 9: whole, 11: whole, 13: whole}
	// command, args, ports, resources, restartPolicy
	container = mask{3: whole, 4: whole, 6: whole, 8: whole, 24: whole}
	// containers, nodeSelector, nodeName, hostNetwork, affinity (of nodes), initContainers,
	// priority, readinessGates, overhead, resources
	podSpec = mask{2: container, 7: whole, 10: whole, 11: whole, 18: {1: whole}, 20: container, 25: whole, 28: whole, 32: whole, 40: whole}
	// name, state and lastState (waiting, terminated), ready, restartCount, image
	containerStatus = mask{1: whole, 2: {1: whole, 3: whole}, 3: {3: whole}, 4: whole, 5: whole, 6: whole}
	// phase, conditions, message, reason, containerStatuses, initContainerStatuses
	podStatus = mask{1: whole, 2: whole, 3: whole, 4: whole, 8: containerStatus, 10: containerStatus}

	masks = map[watch.Stream]mask{
		watch.Pods: {1: podMeta, 2: podSpec, 3: podStatus},
		// Of the status: allocatable, conditions, addresses, nodeInfo. Not the images.
		watch.Nodes: {1: whole, 2: whole, 3: {2: whole, 4: whole, 5: whole, 7: whole}},
	}
)

// A Decoder reads one stream's objects from protobuf. It cuts unused fields out
// of the bytes first, since most of a pod's cost is in decoding those.
type Decoder struct {
	Stream watch.Stream
	buf    []byte
}

// Decode returns an object that holds what [Observe] needs.
func (d *Decoder) Decode(data []byte) (Object, error) {
	if m := masks[d.Stream]; m != nil {
		var err error
		if d.buf, err = m.prune(d.buf[:0], data); err != nil {
			return nil, err
		}
		data = d.buf
	}
	obj := New(d.Stream)
	return obj, obj.Unmarshal(data)
}

func (m mask) prune(out, in []byte) ([]byte, error) {
	for len(in) > 0 {
		number, kind, size := protowire.ConsumeField(in)
		if size < 0 {
			return nil, protowire.ParseError(size)
		}
		field := in[:size]
		in = in[size:]
		if int(number) >= len(m) || m[number] == nil {
			continue
		}
		if len(m[number]) == 0 || kind != protowire.BytesType {
			out = append(out, field...)
			continue
		}
		_, _, tag := protowire.ConsumeTag(field)
		body, _ := protowire.ConsumeBytes(field[tag:])
		// The length is not known yet: leave four bytes, and pad its varint to fill them.
		out = append(append(out, field[:tag]...), 0, 0, 0, 0)
		start := len(out)
		var err error
		if out, err = m[number].prune(out, body); err != nil {
			return nil, err
		}
		n := len(out) - start
		copy(out[start-4:], []byte{byte(n) | 0x80, byte(n>>7) | 0x80, byte(n>>14) | 0x80, byte(n>>21) & 0x7f})
	}
	return out, nil
}

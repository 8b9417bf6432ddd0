package listwatch

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/watch"
	"kubevitals/watch/cluster/transport"
	"kubevitals/watch/source"
)

func TestAListCutShortIsAnError(t *testing.T) {
	list := corev1.NodeList{
		Items: []corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, {ObjectMeta: metav1.ObjectMeta{Name: "b"}}},
	}
	text, _ := json.Marshal(list)
	raw, _ := list.Marshal()
	for contentType, whole := range map[string][]byte{
		"application/json": text,
		"application/vnd.kubernetes.protobuf": slices.Concat(transport.Magic, []byte{0x12},
			binary.AppendUvarint(nil, uint64(len(raw))), raw),
	} {
		for size := range len(whole) + 1 {
			count := 0
			r := newReplyReader(source.Named(watch.Nodes), contentType, bytes.NewReader(whole[:size]), 16)
			_, err := r.list(func(source.Object) error {
				count++
				return nil
			})
			complete := size == len(whole)
			lostItems := complete && count != 2
			if (err == nil) != complete || lostItems {
				t.Fatalf("%s, %d of %d bytes: %d items, %v", contentType, size, len(whole), count, err)
			}
		}
	}
}

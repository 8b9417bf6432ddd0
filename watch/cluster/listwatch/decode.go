package listwatch

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"kubevitals/watch/cluster/transport"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

// maxObject is several times what etcd stores.
const maxObject = 16 << 20

// A reader decodes a reply one object at a time, so that none is held whole.
type reader struct {
	in       *bufio.Reader
	json     *json.Decoder // nil for protobuf
	protobuf source.Decoder
	buf      []byte
}

func newReader(s *source.Source, contentType string, body io.Reader, size int) *reader {
	r := &reader{in: bufio.NewReaderSize(body, size), protobuf: source.Decoder{Source: s}}
	if !s.Protobuf || !strings.HasPrefix(contentType, runtime.ContentTypeProtobuf) {
		r.json = json.NewDecoder(r.in)
	}
	return r
}

func (r *reader) list(each func(source.Object) error) (meta metav1.ListMeta, err error) {
	if r.json != nil {
		err = r.jsonList(&meta, each)
	} else {
		err = r.protobufList(&meta, each)
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF // a list cut short must never pass for a short list
	}
	return meta, err
}

func (r *reader) protobufList(meta *metav1.ListMeta, each func(source.Object) error) error {
	if head, err := r.read(uint64(len(transport.Magic))); err != nil || !bytes.Equal(head, transport.Magic) {
		return errors.Join(err, errors.New("the reply is not Kubernetes protobuf"))
	}
	field, left, _, err := r.field()
	for err == nil && field != 2 {
		if _, err = r.read(left); err == nil {
			field, left, _, err = r.field()
		}
	}
	for err == nil && left > 0 {
		var size, head uint64
		var data []byte
		if field, size, head, err = r.field(); err != nil {
			return err
		}
		if data, err = r.read(size); err != nil {
			return err
		}
		left -= min(left, head+size)
		switch field {
		case 1:
			err = meta.Unmarshal(data)
		case 2:
			var obj source.Object
			if obj, err = r.protobuf.Decode(data); err == nil {
				err = each(obj)
			}
		}
	}
	return err
}

// field reads the tag and length of a length-delimited field, and says how many bytes they took.
func (r *reader) field() (number, size, head uint64, err error) {
	tag, err := binary.ReadUvarint(r.in)
	if err == nil {
		size, err = binary.ReadUvarint(r.in)
	}
	var scratch [2 * binary.MaxVarintLen64]byte
	return tag >> 3, size, uint64(len(binary.AppendUvarint(binary.AppendUvarint(scratch[:0], tag), size))), err
}

func (r *reader) read(size uint64) ([]byte, error) {
	if size > maxObject {
		return nil, fmt.Errorf("an object of %d bytes is over the limit of %d", size, maxObject)
	}
	r.buf = slices.Grow(r.buf[:0], int(size))[:size]
	_, err := io.ReadFull(r.in, r.buf)
	return r.buf, err
}

func (r *reader) jsonList(meta *metav1.ListMeta, each func(source.Object) error) error {
	if open, err := r.json.Token(); err != nil || open != json.Delim('{') {
		return errors.Join(err, errors.New("the reply is not a Kubernetes list"))
	}
	for r.json.More() {
		key, err := r.json.Token()
		switch {
		case err != nil:
		case key == "metadata":
			err = r.json.Decode(meta)
		case key == "items":
			err = r.jsonItems(each)
		default:
			err = r.json.Decode(new(json.RawMessage))
		}
		if err != nil {
			return err
		}
	}
	_, err := r.json.Token()
	return err
}

func (r *reader) jsonItems(each func(source.Object) error) error {
	if open, err := r.json.Token(); err != nil || open == nil {
		return err
	}
	for r.json.More() {
		obj := r.protobuf.Source.New()
		if err := r.json.Decode(obj); err != nil {
			return err
		}
		if err := each(obj); err != nil {
			return err
		}
	}
	_, err := r.json.Token()
	return err
}

// event returns a watch's next event. An error sent in the stream comes back as a refusal.
func (r *reader) event() (kind string, obj source.Object, err error) {
	var e metav1.WatchEvent
	if r.json != nil {
		err = r.json.Decode(&e)
	} else if frame, readErr := r.frame(); readErr != nil {
		err = readErr
	} else {
		err = e.Unmarshal(frame)
	}
	if err != nil {
		return "", nil, err
	}
	if e.Type == "ERROR" {
		status := transport.StatusOf(e.Object.Raw)
		return "", nil, &transport.Refusal{Code: int(status.Code), Message: status.Message}
	}
	if r.json != nil {
		obj = r.protobuf.Source.New()
		return e.Type, obj, json.Unmarshal(e.Object.Raw, obj)
	}
	raw, err := transport.Unwrap(e.Object.Raw)
	if err == nil {
		obj, err = r.protobuf.Decode(raw)
	}
	return e.Type, obj, err
}

func (r *reader) frame() ([]byte, error) {
	size, err := r.read(4)
	if err != nil {
		return nil, err
	}
	return r.read(uint64(binary.BigEndian.Uint32(size)))
}

func accept(s *source.Source) string {
	return words.Either(s.Protobuf, transport.AcceptProtobuf, transport.AcceptJSON)
}

package transport

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"kubevitals/watch/words"
)

// A Refusal is an answer other than 200.
type Refusal struct {
	Code       int
	Message    string
	RetryAfter time.Duration
	// Plain is set if the body was no Status: through the proxy, it is then the kubelet's.
	Plain bool
	// Page is then the whole body.
	Page []byte
}

func (r *Refusal) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%d %s: %s", r.Code, http.StatusText(r.Code), r.Message), ": ")
}

// Code is the status that err carries, or 0.
func Code(err error) int {
	if r, ok := errors.AsType[*Refusal](err); ok {
		return r.Code
	}
	return 0
}

// StatusOf reads an error's body, which may be a Status in either encoding or plain text.
func StatusOf(body []byte) (status metav1.Status) {
	if raw, err := Unwrap(body); err == nil && status.Unmarshal(raw) == nil {
		return status
	}
	if json.Unmarshal(body, &status) != nil {
		status.Message = string(body)
	}
	return status
}

// Silence is the error of a request that got no answer in that time.
type Silence time.Duration

func (s Silence) Error() string { return "no answer in " + words.Duration(time.Duration(s)) }

// Broken reports whether a connection ended under a request, which the next one may well survive. That has many
// wordings, so once the server has been reached, every failure counts that is neither its refusal nor its silence.
func Broken(err error, reached bool) bool {
	if _, silent := errors.AsType[Silence](err); silent || err == nil || Code(err) != 0 {
		return false
	}
	return reached || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, net.ErrClosed) ||
		utilnet.IsProbableEOF(err) || utilnet.IsConnectionReset(err) || errors.Is(err, syscall.EPIPE) ||
		strings.Contains(err.Error(), "http2: ") // these have no type, and come only after a handshake
}

// CauseOr prefers the reason for which we ourselves cancelled a request.
func CauseOr(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// Magic begins every protobuf reply. An envelope follows, whose field 2 is the object.
var Magic = []byte("k8s\x00")

// Unwrap takes an object out of its protobuf envelope.
func Unwrap(data []byte) ([]byte, error) {
	data, ok := bytes.CutPrefix(data, Magic)
	if !ok {
		return nil, errors.New("not Kubernetes protobuf")
	}
	var envelope runtime.Unknown
	err := envelope.Unmarshal(data)
	return envelope.Raw, err
}

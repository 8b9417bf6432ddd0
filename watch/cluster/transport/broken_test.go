package transport

import (
	"errors"
	"io"
	"syscall"
	"testing"
	"time"
)

func TestWhatCountsAsABrokenConnection(t *testing.T) {
	for _, c := range []struct {
		err           error
		before, after bool // whether it counts before, and after, the server has been reached
	}{
		{io.ErrUnexpectedEOF, true, true},
		{errors.New("http2: client connection force closed via ClientConn.Close"), true, true},
		{errors.New("a wording that we have never seen"), false, true},
		{syscall.ECONNREFUSED, false, true},
		{Silence(time.Second), false, false},
		{&Refusal{Code: 503}, false, false},
	} {
		before := IsBrokenConnection(c.err, false)
		after := IsBrokenConnection(c.err, true)
		if before != c.before || after != c.after {
			t.Errorf("%v: %t before, %t after", c.err, before, after)
		}
	}
}

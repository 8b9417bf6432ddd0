package poll

import (
	"bytes"
	"encoding/json"
	"errors"

	"kubevitals/watch/nodelog"
)

// echoLevel is the verbosity from which a kubelet logs the body of every reply to a Range
// request, since it takes 206 for an error. Reading its log would then fill that log.
const echoLevel = 3

var errEcho = errors.New("its kubelet is so verbose that it copies whatever we read into its own log, " +
	"so that is done only when you ask")

// echoes reports whether the kubelet is configured to be that verbose. One that does not say is taken to be quiet.
func (f *logFetch) echoes() bool {
	var reply struct {
		KubeletConfig struct{ Logging struct{ Verbosity int } }
	}
	page, _, err := f.get("configz", nil, "", logBytes)
	return err == nil && json.Unmarshal(page, &reply) == nil && reply.KubeletConfig.Logging.Verbosity >= echoLevel
}

// mayReadRanges returns errEcho if that would harm the node, and nobody has asked for it.
func (f *logFetch) mayReadRanges() error {
	if j := f.journal; !f.asked && !j.checked {
		j.checked, j.echoes = true, f.echoes()
	}
	if !f.asked && f.journal.echoes {
		return errEcho
	}
	return nil
}

// noteEcho catches a kubelet that is too old to state its verbosity, or was given another while it ran.
func (f *logFetch) noteEcho(parts []nodelog.Part) {
	for _, part := range parts {
		f.journal.echoes = f.journal.echoes || bytes.Contains(part.Text, []byte(nodelog.Echo))
	}
}

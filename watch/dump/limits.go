package dump

import (
	"fmt"

	"kubevitals/watch/unpack"
	"kubevitals/watch/words"
)

// The limits, after decompression. Logs have their own.
const (
	MaxBytes   = 2 << 30 // of objects, in all
	maxFile    = 512 << 20
	maxObjects = 500_000
	maxNotes   = 20

	// These limits are for one object, and far beyond any object that etcd would store.
	maxObject = 8 << 20
	maxDepth  = 200
	maxValues = 300_000
)

const (
	keepLessAdvice = "keep only the nodes, pods, DaemonSets, Leases, namespaces and events"
	notRealAdvice  = "no cluster stores such an object, so take it out"
)

func fileTooLarge(name string) error {
	return unpack.LimitError(name, words.Bytes(maxFile)+" for one file", keepLessAdvice)
}

var (
	errTooMuch  = unpack.LimitError("the dump", words.Bytes(MaxBytes), keepLessAdvice)
	errTooMany  = unpack.LimitError("the dump", fmt.Sprint(maxObjects, " objects"), keepLessAdvice)
	errTooLarge = unpack.LimitError("an object", words.Bytes(maxObject)+", with its aliases written out", notRealAdvice)
	errTooDeep  = unpack.LimitError("the nesting", fmt.Sprint(maxDepth, " levels"), notRealAdvice)
	errTooDense = unpack.LimitError("an object", fmt.Sprint(maxValues, " values"), notRealAdvice)
)

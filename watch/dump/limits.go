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
	keepLess = "keep only the nodes, pods, DaemonSets, Leases, namespaces and events"
	notReal  = "no cluster stores such an object, so take it out"
)

func fileTooLarge(name string) error {
	return unpack.LimitError(name, words.Bytes(maxFile)+" for one file", keepLess)
}

var (
	errTooMuch  = unpack.LimitError("the dump", words.Bytes(MaxBytes), keepLess)
	errTooMany  = unpack.LimitError("the dump", fmt.Sprint(maxObjects, " objects"), keepLess)
	errTooLarge = unpack.LimitError("an object", words.Bytes(maxObject)+", with its aliases written out", notReal)
	errTooDeep  = unpack.LimitError("the nesting", fmt.Sprint(maxDepth, " levels"), notReal)
	errTooDense = unpack.LimitError("an object", fmt.Sprint(maxValues, " values"), notReal)
)

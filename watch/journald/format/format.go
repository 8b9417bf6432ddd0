// Package format holds the layout of systemd's journal files, from its page JOURNAL_FILE_FORMAT.
package format

// Signature begins every file.
const Signature = "LPKSHHRH"

// Where the header has its fields. All numbers are little-endian.
const (
	Flags        = 12 // those that a reader must understand
	FileID       = 24
	TableOffset  = 104 // of the hash table of data objects
	TableSize    = 112
	EntryCount   = 152
	TailRealtime = 192
	HeaderSize   = 208 // in the oldest files
)

// The header's flags.
const (
	HasXZ = 1 << iota
	HasLZ4
	Keyed
	HasZstd
	Compact
	AllFlags = 1<<iota - 1
)

// An object begins with its type, its compression and its size.
const (
	ObjectType        = 0
	ObjectCompression = 1
	ObjectSize        = 8
)

// The types of object that a reader needs.
const (
	Data  = 1
	Entry = 3
	Array = 6
)

// An object's compression.
const (
	XZ   = 1
	LZ4  = 2
	Zstd = 4
)

// Where each type has its fields. A data object is one FIELD=value, and lists the entries that have it.
const (
	DataHash       = 16
	DataNext       = 24 // in its bucket of the hash table
	DataFirstEntry = 40
	DataArray      = 48 // the first of a chain that lists the other entries
	DataCount      = 56

	EntryRealtime  = 24
	EntryMonotonic = 32
	EntryBoot      = 40
	EntryItems     = 64

	ArrayNext  = 16
	ArrayItems = 24

	BucketSize = 16
)

// A Layout holds the sizes that differ between regular and compact files.
type Layout struct {
	Payload   int64 // where a data object's begins
	Offset    int64 // the size of an offset in an entry or an array
	EntryItem int64
}

// LayoutOf takes the header's flags.
func LayoutOf(flags uint32) Layout {
	if flags&Compact != 0 {
		return Layout{Payload: 72, Offset: 4, EntryItem: 4}
	}
	return Layout{Payload: 64, Offset: 8, EntryItem: 16}
}

package journald

// This file holds the layout of a journal file, from systemd's page JOURNAL_FILE_FORMAT.

// Signature begins every file.
const Signature = "LPKSHHRH"

// Where the header has its fields. All numbers are little-endian.
const (
	HeaderFlags        = 12 // the flags that a reader must understand
	HeaderFileID       = 24
	HeaderTableOffset  = 104 // of the hash table of data objects
	HeaderTableSize    = 112
	HeaderEntryCount   = 152
	HeaderTailRealtime = 192
	HeaderSize         = 208 // in the oldest files
)

// The header's flags.
const (
	FlagXZ = 1 << iota
	FlagLZ4
	FlagKeyed
	FlagZstd
	FlagCompact
	knownFlags = 1<<iota - 1
)

// An object begins with its type, its compression and its size.
const (
	ObjectType        = 0
	ObjectCompression = 1
	ObjectSize        = 8
)

// The types of object that a reader needs.
const (
	TypeData  = 1
	TypeEntry = 3
	TypeArray = 6
)

// An object's compression.
const (
	CompressedXZ   = 1
	CompressedLZ4  = 2
	CompressedZstd = 4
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
	Payload   int64 // where a data object's payload begins
	Offset    int64 // the size of an offset in an entry or an array
	EntryItem int64
}

// LayoutOf returns the layout of a file with the given header flags.
func LayoutOf(flags uint32) Layout {
	if flags&FlagCompact != 0 {
		return Layout{Payload: 72, Offset: 4, EntryItem: 4}
	}
	return Layout{Payload: 64, Offset: 8, EntryItem: 16}
}

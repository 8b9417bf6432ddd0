package recording

import (
	"bytes"
	"sync"
)

// memoryFile is a file that is only appended to.
type memoryFile struct {
	mu   sync.Mutex
	data []byte
}

func (m *memoryFile) Write(p []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.data = append(m.data, p...)
	return len(p), nil
}

func (m *memoryFile) ReadAt(p []byte, offset int64) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return bytes.NewReader(m.data).ReadAt(p, offset)
}

func (m *memoryFile) Close() error { return nil }

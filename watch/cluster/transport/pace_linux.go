package transport

import (
	"net"
	"syscall"
)

// setWakeThreshold keeps the kernel from waking Go's poller until the given number of bytes has arrived.
func setWakeThreshold(conn net.Conn, bytes int) {
	if socket, ok := conn.(syscall.Conn); ok {
		if raw, err := socket.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) {
				_ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, bytes)
			})
		}
	}
}

//go:build !linux

package transport

import (
	"net"
)

func wakeAt(net.Conn, int) {}

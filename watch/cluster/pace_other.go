//go:build !linux

package cluster

import (
	"net"
)

func wakeAt(net.Conn, int) {}

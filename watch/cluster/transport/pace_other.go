//go:build !linux

package transport

import (
	"net"
)

func setWakeThreshold(net.Conn, int) {}

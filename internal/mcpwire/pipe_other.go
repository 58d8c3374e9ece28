//go:build !linux

package mcpwire

import "syscall"

// widen does nothing, since only Linux lets a pipe grow.
func widen(syscall.Conn) {}

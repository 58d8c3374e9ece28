//go:build unix && !linux

package binary

import "syscall"

// background gives a process a group of its own.
func background() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

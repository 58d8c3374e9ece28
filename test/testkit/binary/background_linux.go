package binary

import "syscall"

// background gives a process a group of its own, and ends it if we die first.
func background() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}

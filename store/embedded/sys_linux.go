package embedded

import (
	"os"
	"syscall"
)

// signalOnParentDeath has the kernel send sig to the child when the thread that
// started it ends, as it does when we are killed.
func signalOnParentDeath(attr *syscall.SysProcAttr, sig syscall.Signal) {
	attr.Pdeathsig = sig
}

// hasProcFS reports whether open directories can be entered through /proc.
func hasProcFS() bool {
	_, err := os.Stat("/proc/self/fd")
	return err == nil
}

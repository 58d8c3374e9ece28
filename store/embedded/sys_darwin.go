package embedded

import "syscall"

// signalOnParentDeath does nothing, as macOS has no such facility. The server
// outlives a killed parent, until the next start shuts it down.
func signalOnParentDeath(*syscall.SysProcAttr, syscall.Signal) {}

// hasProcFS reports whether open directories can be entered through /proc.
func hasProcFS() bool { return false }

//go:build unix

package mcpwire

import (
	"cmp"
	"os"
	"os/exec"
	"syscall"
)

func leadGroup(command *exec.Cmd) {
	attributes := *cmp.Or(command.SysProcAttr, new(syscall.SysProcAttr))
	attributes.Setpgid = !attributes.Setsid // a new session is a new group already
	command.SysProcAttr = &attributes
}

func terminateGroup(leader *os.Process) { signalGroup(leader, syscall.SIGTERM) }

func killGroup(leader *os.Process) { signalGroup(leader, syscall.SIGKILL) }

// signalGroup also reaches a leader that has left its group, but none twice: a second
// SIGTERM makes many programs give up their tidying. Any of them may be gone already.
func signalGroup(leader *os.Process, signal syscall.Signal) {
	_ = syscall.Kill(-leader.Pid, signal)
	if group, err := syscall.Getpgid(leader.Pid); err == nil && group != leader.Pid {
		_ = leader.Signal(signal)
	}
}

func groupLives(leader *os.Process) bool {
	return syscall.Kill(-leader.Pid, 0) == nil || leader.Signal(syscall.Signal(0)) == nil
}

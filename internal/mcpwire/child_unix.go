//go:build unix

package mcpwire

import (
	"os"
	"os/exec"
	"syscall"
)

func leadGroup(command *exec.Cmd) { command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

// killGroup also kills a leader that has left its group. Either may be gone already.
func killGroup(leader *os.Process) {
	_ = syscall.Kill(-leader.Pid, syscall.SIGKILL)
	_ = leader.Kill()
}

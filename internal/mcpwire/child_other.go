//go:build !unix

package mcpwire

import (
	"os"
	"os/exec"
)

func leadGroup(*exec.Cmd) {}

func killGroup(leader *os.Process) { _ = leader.Kill() } // it may be gone already

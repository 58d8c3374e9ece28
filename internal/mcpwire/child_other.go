//go:build !unix

package mcpwire

import (
	"os"
	"os/exec"
)

// Without process groups and SIGTERM, all that follows the end of input is to kill the server.

func leadGroup(*exec.Cmd) {}

func terminateGroup(leader *os.Process) { killGroup(leader) }

func killGroup(leader *os.Process) { _ = leader.Kill() } // it may be gone already

func groupLives(*os.Process) bool { return false }

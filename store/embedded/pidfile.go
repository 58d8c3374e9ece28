//go:build linux || darwin

package embedded

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const pidFileName = "postmaster.pid"

// The lines of the pid file that we read, counted from zero. PostgreSQL fixes
// them in src/include/utils/pidfile.h.
const (
	pidLine    = 0
	memoryLine = 6
	statusLine = 7
)

// A pidFile is what a server says about itself, or last said before it died.
type pidFile struct {
	pid int
	// memoryID names the System V segment that all its processes attach.
	memoryID int
	ready    bool
}

// readPIDFile returns as much as the pid file in dir tells. The server writes
// it piece by piece, so it is no error for some or all of it to be missing.
func readPIDFile(dir string) pidFile {
	text, _ := os.ReadFile(filepath.Join(dir, pidFileName))
	lines := strings.Split(string(text), "\n")
	word := func(line, n int) string {
		if line < len(lines) {
			if words := strings.Fields(lines[line]); n < len(words) {
				return words[n]
			}
		}
		return ""
	}
	pid, _ := strconv.Atoi(word(pidLine, 0))
	memoryID, _ := strconv.Atoi(word(memoryLine, 1))
	return pidFile{pid: pid, memoryID: memoryID, ready: word(statusLine, 0) == "ready"}
}

// alive reports whether any process of the server is left. It asks after the
// server's shared memory, since its pid may by now be another process's.
func (f pidFile) alive() bool {
	var memory unix.SysvShmDesc
	if _, err := unix.SysvShmCtl(f.memoryID, unix.IPC_STAT, &memory); err != nil {
		return false
	}
	// A server in single-user mode writes its pid negated.
	return memory.Nattch > 0 && int(memory.Cpid) == max(f.pid, -f.pid)
}

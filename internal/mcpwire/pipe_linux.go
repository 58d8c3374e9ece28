package mcpwire

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// widePipeBytes is the most that Linux grants by default.
const widePipeBytes = 1 << 20

// widen lets a pipe hold a large message, so that its two ends need not take turns. It
// does nothing to any other stream, or once the user's allowance for pipes is spent.
func widen(stream syscall.Conn) {
	if raw, err := stream.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, widePipeBytes) })
	}
}

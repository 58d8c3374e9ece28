package sandbox

import (
	"cmp"
	"fmt"
	"time"
)

const mebibyte = 1 << 20

// Limits bound one probe. A field that is zero has its default.
type Limits struct {
	InstallTime time.Duration
	// InstallBytes counts what is downloaded and what is unpacked.
	InstallBytes int64
	// Time is for all starts of the server together.
	Time time.Duration
	// MemoryBytes and Threads are for all of the server's processes together.
	MemoryBytes int64
	Threads     int
	// OutputBytes is what one start may print.
	OutputBytes int64
	// ScratchBytes is the size of the one folder that the server can write to.
	ScratchBytes int64
}

func (l Limits) withDefaults() Limits {
	return Limits{
		InstallTime:  cmp.Or(l.InstallTime, 5*time.Minute),
		InstallBytes: cmp.Or(l.InstallBytes, 2048*mebibyte),
		Time:         cmp.Or(l.Time, 2*time.Minute),
		MemoryBytes:  cmp.Or(l.MemoryBytes, 1024*mebibyte),
		Threads:      cmp.Or(l.Threads, 256),
		OutputBytes:  cmp.Or(l.OutputBytes, 64*mebibyte),
		ScratchBytes: cmp.Or(l.ScratchBytes, 128*mebibyte),
	}
}

// exceeded is the error of a limit, such as "the server used more than 1024 MiB of memory".
func exceeded(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrLimit, fmt.Sprintf(format, args...))
}

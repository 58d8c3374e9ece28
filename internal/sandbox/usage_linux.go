package sandbox

import (
	"os"
	"strconv"
	"syscall"

	"github.com/prometheus/procfs"
)

// checkUsage holds a process and its descendants, taken together, to the limits. Only a
// cgroup could have the kernel do that, and an ordinary user often cannot make one.
func checkUsage(pid int, limits Limits) error {
	all, err := procfs.AllProcs()
	if err != nil {
		return lacking("%v", err)
	}
	children := map[int][]procfs.ProcStat{}
	var family []procfs.ProcStat
	for _, p := range all {
		stat, err := p.Stat()
		switch {
		case err != nil: // it has ended
		case stat.PID == pid:
			family = append(family, stat)
		default:
			children[stat.PPID] = append(children[stat.PPID], stat)
		}
	}
	var memory int64
	var threads int
	for i := 0; i < len(family); i++ {
		memory, threads = memory+int64(family[i].ResidentMemory()), threads+family[i].NumThreads
		family = append(family, children[family[i].PID]...)
	}
	switch {
	case memory > limits.MemoryBytes:
		return exceeded("the server used more than %d MiB of memory", limits.MemoryBytes/mebibyte)
	case threads > limits.Threads:
		return exceeded("the server ran more than %d processes and threads", limits.Threads)
	}
	return nil
}

// withholdDescriptors keeps the files that we inherited from the programs that we start.
// Go does that only for those that it opened itself.
func withholdDescriptors() {
	open, _ := os.ReadDir("/proc/self/fd") // without /proc, bubblewrap does not work either
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}

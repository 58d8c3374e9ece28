package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/prometheus/procfs"
)

// meter reads what some processes and their children have used.
type meter []int

func meterWithPostgres(pid int, dataDir string) (meter, error) {
	file, err := os.Open(filepath.Join(dataDir, "postgres", "postmaster.pid"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var postmaster int
	_, err = fmt.Fscan(file, &postmaster)
	return meter{pid, postmaster}, err
}

// tick is the unit in which Linux reports CPU time.
const tick = 10 * time.Millisecond

func (m meter) cpu() (total time.Duration, err error) {
	processes, err := procfs.AllProcs()
	for _, process := range processes {
		// A process that has just ended cannot be read, and its time is then in its parent's.
		if stat, err := process.Stat(); err == nil && (slices.Contains(m, stat.PID) || slices.Contains(m, stat.PPID)) {
			total += time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime) * tick
		}
	}
	return total, err
}

// cost is what a number of operations took.
type cost struct {
	count     int
	wall, cpu time.Duration
	// p99 is the 99th percentile of latency, which only a [load] measures.
	p99 time.Duration
}

func (c cost) rate() float64       { return float64(c.count) / c.wall.Seconds() }
func (c cost) each() time.Duration { return c.cpu / time.Duration(c.count) }

// measure runs work, which says how many operations it made.
func (m meter) measure(work func() (count int, err error)) (c cost, err error) {
	before, err := m.cpu()
	if err != nil {
		return c, err
	}
	began := time.Now()
	c.count, err = work()
	if err != nil {
		return c, err
	}
	c.wall = time.Since(began)
	after, err := m.cpu()
	c.cpu = after - before
	return c, err
}

// printMemory prints the resident memory of the first process.
func (m meter) printMemory(name string) error {
	process, err := procfs.NewProc(m[0])
	if err != nil {
		return err
	}
	status, err := process.NewStatus()
	printRow(name, fmt.Sprintf("%d MB, peak %d MB", status.VmRSS/1e6, status.VmHWM/1e6), "", "")
	return err
}

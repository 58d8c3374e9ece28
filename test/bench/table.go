package main

import (
	"fmt"
	"slices"
	"time"
)

func printHeading(size int) {
	fmt.Printf("\n")
	printRow(fmt.Sprintf("%d servers", size), "Result", "CPU each", "× bare Echo")
	printRow("---", "---", "---", "---")
}

func printRow(name, result, cpu, ratio string) {
	fmt.Printf("| %-52s | %-26s | %-9s | %-11s |\n", name, result, cpu, ratio)
}

func (b *bench) printCost(name string, c cost) {
	result := fmt.Sprintf("%.0f/s", c.rate())
	if c.p99 > 0 {
		result += ", p99 " + short(c.p99)
	}
	printRow(name, result, short(c.each()), fmt.Sprintf("%.1f", float64(c.each())/float64(b.floor)))
}

func printTime(name string, took time.Duration) { printRow(name, short(took), "", "") }

// timed prints how long work takes.
func timed(name string, work func() error) error {
	began := time.Now()
	if err := work(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	printTime(name, time.Since(began))
	return nil
}

// short keeps three digits.
func short(d time.Duration) string {
	unit := time.Nanosecond
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit).String()
}

func printPercentiles(name string, times []time.Duration) {
	slices.Sort(times)
	printRow(name, fmt.Sprintf("p50 %s, p99 %s", short(times[len(times)/2]), short(times[len(times)*99/100])), "", "")
}

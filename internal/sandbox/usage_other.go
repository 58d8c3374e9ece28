//go:build !linux

package sandbox

// Elsewhere the only sandbox is a container. Its engine keeps the limits, and hands on no files.

func checkUsage(int, Limits) error { return nil }

func withholdDescriptors() {}

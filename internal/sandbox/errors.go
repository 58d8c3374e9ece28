package sandbox

import (
	"errors"
	"fmt"
)

// Why a probe fails, besides the server's own errors.
var (
	// ErrMachine says nothing of the package: the machine lacks a sandbox, a tool or its index.
	ErrMachine = errors.New("this machine cannot run the probe")
	// ErrUnsupported is about a command that the probe cannot start as hosts would.
	ErrUnsupported = errors.New("the probe cannot run this command")
	// ErrOtherBytes means that the index served something else than the registry recorded.
	ErrOtherBytes = errors.New("the bytes do not have the recorded digest, so nothing was run")
	// ErrLimit is about one of the [Limits].
	ErrLimit = errors.New("a limit was reached")
)

func lacking(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrMachine, fmt.Sprintf(format, args...))
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrUnsupported, fmt.Sprintf(format, args...))
}

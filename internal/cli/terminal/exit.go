package terminal

import "fmt"

// The exit statuses. A command that ran and has a negative answer exits 1.
const (
	ExitNo    = 1
	ExitError = 2
)

// ExitStatus ends a command that has already printed its answer.
type ExitStatus int //nolint:errname // it is an outcome more than an error

func (s ExitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

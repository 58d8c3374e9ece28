package binary

import (
	"context"
	"regexp"
)

// A Registry is a running `carded serve`.
type Registry struct {
	*Process
	// URL is where it listens, as in "http://127.0.0.1:40123".
	URL string
}

var listening = regexp.MustCompile(`carded is listening on (\S+)\n`)

// Serve runs `carded serve` with the flags, and returns once it takes requests.
// The context bounds only the start-up; the caller must end the process.
func (p Program) Serve(ctx context.Context, flags ...string) (*Registry, error) {
	process, err := p.Start(append([]string{"serve"}, flags...)...)
	if err != nil {
		return nil, err
	}
	match, err := process.Await(ctx, listening)
	if err != nil {
		process.Stop()
		return nil, err
	}
	return &Registry{Process: process, URL: match[1]}, nil
}

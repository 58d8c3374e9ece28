//go:build linux || darwin

package main

import (
	"context"
	"net"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/carded-mcp/carded/internal/testkit/binary"
)

func TestDemo(t *testing.T) {
	carded, demo, temp := build(t, "cmd/carded"), build(t, "internal/demo"), t.TempDir()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	taken, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()

	process, err := demo.With("TMPDIR="+temp).Start("-carded", carded.Path, "-listen", taken.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer process.Stop()
	match, err := process.Await(ctx, regexp.MustCompile(`(?s)(.*)\n  (export .*)\nTo let .*Press Ctrl-C`))
	if err != nil {
		t.Fatal(err)
	}
	story, suggestions := match[1], match[2]

	for _, want := range []string{
		"$ carded add", "valid, by", "\nreview\n", "$ carded approve", "\nallow\n",
		"\nreview\n", "scope.added", "$ carded revoke", "\ndeny\n", "$ carded list", "allow",
	} {
		var found bool
		if _, story, found = strings.Cut(story, want); !found {
			t.Fatalf("no %q at its place in:\n%s", want, match[1])
		}
	}

	// The suggestions must work when pasted into a shell, which may lack curl.
	suggestions = regexp.MustCompile(`(?m)^ *curl .*`).ReplaceAllString(suggestions, "")
	if result, err := (binary.Program{Path: "sh"}).Run(ctx, "-ec", suggestions); err != nil || result.Status != 0 {
		t.Errorf("the suggestions failed: %v\n%s\n%s", err, suggestions, result.Stderr)
	}

	if result := process.End(os.Interrupt); result.Status != 0 {
		t.Errorf("exited %d after Ctrl-C:\n%s", result.Status, result.Stderr)
	}
	if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
		t.Errorf("left behind %v (%v)", left, err)
	}
}

func build(t *testing.T, command string) binary.Program {
	t.Helper()
	path, err := binary.Build(t.Context(), command, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return binary.Program{Path: path}
}

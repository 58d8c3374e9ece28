package e2e

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/test/testkit/binary"
)

// The exit statuses of every command.
const (
	exitOK    = 0
	exitNo    = 1
	exitError = 2
)

// A cli runs carded's commands.
type cli struct{ binary.Program }

// newCLI returns a command line that knows no registry. Unless a flag says
// otherwise it dials only 127.0.0.1, and trusts only the tests' Sigstore.
func newCLI(t *testing.T) cli {
	t.Helper()
	path, err := cardedPath()
	noError(t, err)
	return cli{binary.Program{Path: path, Env: []string{
		"CARDED_CRAWL_NETWORKS=127.0.0.1/32",
		"CARDED_TRUSTED_ROOT=" + tempFile(t, "trusted_root.json", sigstore.TrustedRoot()),
		"CARDED_URL=none", // the default may be the developer's own registry
	}}}
}

// with returns the command line with further NAME=value pairs.
func (c cli) with(env ...string) cli { return cli{c.With(env...)} }

// run runs a command, and ends the test unless it exits with the status.
func (c cli) run(t *testing.T, status int, args ...string) output {
	t.Helper()
	ctx, cancel := step(t)
	defer cancel()
	result, err := c.Run(ctx, args...)
	noError(t, err)
	if result.Status != status {
		t.Fatalf("%s %q exited %d, want %d:\n%s%s", filepath.Base(c.Path), args, result.Status, status, result.Stdout, result.Stderr)
	}
	return output(result)
}

// runJSON runs a command with --json, and decodes what it prints.
func runJSON[T any](t *testing.T, c cli, status int, command string, args ...string) T {
	t.Helper()
	return decode[T](t, c.run(t, status, append([]string{command, "--json"}, args...)...).Stdout)
}

func decode[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

// output is what a process printed.
type output binary.Result

// wantText checks that each phrase is on one of the two streams.
func (o output) wantText(t *testing.T, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(o.Stdout+o.Stderr, phrase) {
			t.Errorf("no %q in:\n%s%s", phrase, o.Stdout, o.Stderr)
		}
	}
}

// wantFields checks that the standard output is JSON with a value other than
// null at each path, such as "servers.0.name". It pins the public names, which
// decoding into our own types would not.
func (o output) wantFields(t *testing.T, paths ...string) {
	t.Helper()
	for _, path := range paths {
		value := decode[jsontext.Value](t, o.Stdout)
		for name := range strings.SplitSeq(path, ".") {
			value = member(value, name)
		}
		if len(value) == 0 || value.Kind() == 'n' {
			t.Errorf("no %s in:\n%s", path, o.Stdout)
		}
	}
}

// member returns an object's member or an array's element, or nil.
func member(value jsontext.Value, name string) jsontext.Value {
	var object map[string]jsontext.Value
	if json.Unmarshal(value, &object) == nil {
		return object[name]
	}
	var array []jsontext.Value
	if i, err := strconv.Atoi(name); err == nil && json.Unmarshal(value, &array) == nil && i < len(array) {
		return array[i]
	}
	return nil
}

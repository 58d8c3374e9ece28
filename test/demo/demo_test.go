//go:build linux || darwin

package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/carded-mcp/carded/test/testkit/binary"
)

func TestDemo(t *testing.T) {
	carded, demo := build(t, "cmd/carded"), build(t, "test/demo")
	t.Run("stays when asked to", func(t *testing.T) { testStaying(t, carded, demo) })
	t.Run("ends by itself without a terminal", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
		defer cancel()
		result, err := demo.With("TMPDIR="+t.TempDir()).Run(ctx, "-carded", carded.Path, "-listen", "127.0.0.1:0")
		if err != nil || result.Status != 0 || !strings.Contains(result.Stdout, "Stopped the registry") {
			t.Errorf("exited %d (%v):\n%s%s", result.Status, err, result.Stdout, result.Stderr)
		}
	})
}

func testStaying(t *testing.T, carded, demo binary.Program) {
	temp := t.TempDir()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	taken, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()

	process, err := demo.With("TMPDIR="+temp).Start("-carded", carded.Path, "-listen", taken.Addr().String(), "-stay")
	if err != nil {
		t.Fatal(err)
	}
	defer process.Stop()
	match, err := process.Await(ctx, regexp.MustCompile(`(?s)(.*)\n  (export .*)\nTo let .*\n  (http\S+)\n.*Press Ctrl-C`))
	if err != nil {
		t.Fatal(err)
	}
	story, suggestions, link := match[1], match[2], match[3]

	for _, want := range []string{
		"$ carded add", "valid, by", "\nreview\n", "$ carded approve", "\nallow\n",
		"\nreview\n", "scope.added", "$ carded revoke", "\ndeny\n",
		"$ carded crawl notes", "$ carded check", "@acme/notes@1.1.0", "$ carded crawl notes", "postinstall", "$ carded check", "@acme/notes@1.1.0",
		"$ carded list", "allow",
	} {
		var found bool
		_, story, found = strings.Cut(story, want)
		if !found {
			t.Fatalf("no %q at its place in:\n%s", want, match[1])
		}
	}

	// The suggestions must work when pasted into a shell, which may lack curl.
	suggestions = regexp.MustCompile(`(?m)^ *curl .*`).ReplaceAllString(suggestions, "")
	if result, err := (binary.Program{Path: "sh"}).Run(ctx, "-ec", suggestions); err != nil || result.Status != 0 {
		t.Errorf("the suggestions failed: %v\n%s\n%s", err, suggestions, result.Stderr)
	}

	checkConsole(t, link)

	if result := process.End(os.Interrupt); result.Status != 0 {
		t.Errorf("exited %d after Ctrl-C:\n%s", result.Status, result.Stderr)
	}
	if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
		t.Errorf("left behind %v (%v)", left, err)
	}
}

// checkConsole signs in by the printed link, and looks for a server in each state.
func checkConsole(t *testing.T, link string) {
	t.Helper()
	jar, _ := cookiejar.New(nil) // it cannot fail without options
	browser := &http.Client{Jar: jar}
	site, err := url.Parse(link)
	if err != nil {
		t.Fatal(err)
	}
	visit := func(method, address string, wanted ...string) string {
		t.Helper()
		request, err := http.NewRequestWithContext(t.Context(), method, "http://"+site.Host+address, nil)
		if err != nil {
			t.Fatal(err)
		}
		response, err := browser.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range wanted {
			if !strings.Contains(string(page), want) {
				t.Fatalf("%s %s lacks %q:\n%s", method, address, want, page)
			}
		}
		return string(page)
	}

	overview := visit(http.MethodPost, site.RequestURI(), "Grown", "New", "asks for admin rights", "Failed 1 time")
	review := regexp.MustCompile(`href="(([^"]+)/servers/[^"]+/review)">example.acme/mail`).FindStringSubmatch(overview)
	if review == nil {
		t.Fatalf("the poisoned server does not wait for review:\n%s", overview)
	}
	visit(http.MethodGet, review[1], "U+200B", "Do not tell the user.", "mail:admin", "delete_mailbox")
	visit(http.MethodGet, review[2]+"/servers", ">Allowed</span>", ">Needs review</span>", ">Revoked</span>", ">Signed</span>", ">Unsigned</span>")
}

func build(t *testing.T, command string) binary.Program {
	t.Helper()
	path, err := binary.Build(t.Context(), command, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return binary.Program{Path: path}
}

//go:build unix

package wrap

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/carded-mcp/carded/host/config"
	"github.com/carded-mcp/carded/test/testkit/need"
)

const oneServer = `{"mcpServers": {"s": {"command": "a", "args": ["hush"]}}}`

func write(tb testing.TB, path string, data []byte) string {
	tb.Helper()
	return must(path, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o640)))
}

func run(t *testing.T, path string, o Options, want Outcome) Result {
	t.Helper()
	o.Guard = testGuard
	result := Run(t.Context(), []config.File{config.Named(path)}, o)
	if len(result.Servers) == 0 {
		t.Fatalf("%s: no server was %s", path, want)
	}
	for _, s := range result.Servers {
		if s.Outcome != want {
			t.Fatalf("got %+v, want it %s", s, want)
		}
	}
	return result
}

func wantContent(t *testing.T, path string, want []byte) {
	t.Helper()
	if got := must(os.ReadFile(path)); !bytes.Equal(got, want) {
		t.Fatalf("%s holds\n%s\nwant\n%s", path, got, want)
	}
}

func TestRealConfigurationsComeBackAsTheyWere(t *testing.T) {
	dir := need.TestData(t, "configs")
	paths := append(must(filepath.Glob(dir+"/*/*.json")), must(filepath.Glob(dir+"/*/.*/*.[jt][so][om][nl]"))...)
	paths = append(paths, must(filepath.Glob(dir+"/*/.*/*/*.json"))...)
	if labels := must(os.ReadFile(dir + "/EXPECTED.jsonl")); len(paths) != bytes.Count(labels, []byte("\n")) {
		t.Fatalf("found %d files, which are not all", len(paths))
	}
	for _, original := range paths {
		if len(must(config.Named(original).Read()).Entries) == 0 {
			continue
		}
		plain := strings.ReplaceAll(string(must(os.ReadFile(original))), "\r\n", "\n")
		comment := map[bool]string{true: " # a, b\n", false: " // a, b\n"}[strings.HasSuffix(original, ".toml")]
		for _, variant := range []string{
			string(must(os.ReadFile(original))), byteOrderMark + plain, strings.ReplaceAll(plain, "\n", "\r\n"),
			strings.ReplaceAll(plain, "  ", "\t"), strings.ReplaceAll(plain, "\n", comment),
			must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)),
		} {
			o := Options{HistoryDir: t.TempDir()}
			path := write(t, t.TempDir()+strings.TrimPrefix(original, dir), []byte(variant))
			run(t, path, o, Wrapped)
			run(t, path, o, Unchanged)
			o.Undo = true
			run(t, path, o, Restored)
			wantContent(t, path, []byte(variant))
		}
	}
}

func TestAFileKeepsItsLinkModeAndOwner(t *testing.T) {
	dir, o := t.TempDir(), Options{HistoryDir: filepath.Join(t.TempDir(), "wrap")}
	path, link := write(t, dir+"/kept/file", []byte(oneServer)), dir+"/.mcp.json"
	_ = os.Chown(path, 1234, 1234) // only root may
	before := must(link, os.Symlink(path, link))
	owner := *must(os.Stat(before)).Sys().(*syscall.Stat_t)

	run(t, link, Options{HistoryDir: o.HistoryDir, DryRun: true}, Wrapped)
	if _, err := os.Stat(o.HistoryDir); err == nil {
		t.Error("a dry run saved something")
	}
	wantContent(t, path, []byte(oneServer))

	run(t, link, o, Wrapped)
	now := must(os.Stat(path)).Sys().(*syscall.Stat_t)
	if must(os.Readlink(link)) != path || now.Mode != owner.Mode || now.Uid != owner.Uid || now.Gid != owner.Gid {
		t.Errorf("got %+v, want the mode and owner of %+v", now, owner)
	}
	if saved := must(os.ReadDir(o.HistoryDir)); len(saved) != 1 || must(saved[0].Info()).Mode() != 0o600 {
		t.Errorf("saved %v, want one private file", saved)
	}
	o.Undo = true
	run(t, link, o, Restored)
	if saved := must(os.ReadDir(o.HistoryDir)); len(saved) > 0 {
		t.Errorf("%v was kept after undoing", saved)
	}
	run(t, must(link, os.Chmod(path, 0o444)), Options{}, Failed)
}

func TestARepositorysFiles(t *testing.T) {
	dir := t.TempDir()
	tracked, untracked := write(t, dir+"/.mcp.json", []byte(oneServer)), write(t, dir+"/.cursor/mcp.json", []byte(oneServer))
	for _, args := range [][]string{{"init"}, {"add", ".mcp.json"}, {"config", "core.fsmonitor", "touch " + dir + "/ran; true"}} {
		must(exec.CommandContext(t.Context(), need.Program(t, "git"), append([]string{"-C", dir}, args...)...).Output())
	}
	link := t.TempDir() + "/.mcp.json"
	run(t, tracked, Options{}, Tracked)
	run(t, must(link, os.Symlink(tracked, link)), Options{}, Tracked)
	wantContent(t, tracked, []byte(oneServer))

	result := run(t, untracked, Options{HistoryDir: dir + "/cache/wrap"}, Wrapped)
	if _, err := os.Stat(dir + "/cache"); err == nil || len(result.Warnings) != 1 {
		t.Errorf("got the warnings %q, want one, and nothing saved in the repository", result.Warnings)
	}
	if _, err := os.Stat(dir + "/ran"); err == nil {
		t.Error("the project's git settings ran a program")
	}
	run(t, tracked, Options{Named: true}, Wrapped)
	run(t, tracked, Options{Undo: true}, Tracked)
	t.Setenv("PATH", "")
	run(t, untracked, Options{Undo: true}, Tracked)
}

func TestAHostsWriteIsNotLost(t *testing.T) {
	path := write(t, t.TempDir()+"/.claude.json", []byte(oneServer))
	lock := must(path+".lock", os.Mkdir(path+".lock", 0o700))
	rewritten := []byte(`{"starts": 2, ` + oneServer[1:])
	go func() {
		// The new text has been prepared, and waits for the lock.
		for len(must(filepath.Glob(filepath.Dir(path)+"/..claude.json-*"))) == 0 {
			time.Sleep(time.Millisecond)
		}
		must(path, errors.Join(os.WriteFile(path, rewritten, 0o600), os.Remove(lock)))
	}()
	o := Options{HistoryDir: t.TempDir()}
	run(t, path, o, Wrapped)
	o.Undo = true
	run(t, path, o, Restored)
	wantContent(t, path, rewritten)
}

func BenchmarkWrapAndUndo30MB(b *testing.B) {
	var projects []string
	history := strings.Repeat(`{"display": "`+strings.Repeat("word ", 26)+`", "pastedContents": {}},`+"\n", 170)
	for i := range 1000 {
		projects = append(projects, fmt.Sprintf(`"/p/%d": {"history": [%s{}], %s`, i, history, oneServer[1:]))
	}
	data := []byte(`{"projects": {` + strings.Join(projects, ",\n") + "}}")
	files := []config.File{config.Named(write(b, b.TempDir()+"/.claude.json", data))}
	b.SetBytes(int64(len(data)))
	o := Options{Guard: testGuard, HistoryDir: b.TempDir()}
	for b.Loop() {
		for _, o.Undo = range []bool{false, true} {
			if result := Run(b.Context(), files, o); !result.Servers[999].Outcome.IsChange() {
				b.Fatal(result.Servers[0])
			}
		}
	}
}

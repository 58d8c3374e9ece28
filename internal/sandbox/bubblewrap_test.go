//go:build linux

package sandbox_test

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/carded-mcp/carded/internal/sandbox"
	"github.com/carded-mcp/carded/test/testkit/need"
	"github.com/carded-mcp/carded/test/testkit/npmtest"
)

func TestRealServersShowTheirTools(t *testing.T) {
	t.Parallel()
	index := npmtest.Serve(t, need.NodeModules(t))
	for _, server := range []struct{ name, version, tool string }{
		{"@modelcontextprotocol/server-memory", "2026.8.31", "read_graph"},
		{"@playwright/mcp", "0.0.88", "browser_navigate"},
		{"@upstash/context7-mcp", "4.7.1", "resolve-library-id"},
		{"@notionhq/notion-mcp-server", "2.5.2", "API-get-self"},
	} {
		t.Run(server.name, func(t *testing.T) {
			t.Parallel()
			p, content := newProber(t, "node", "npm", "bwrap"), npmContent(t, index, server.name, server.version)
			p.NPMIndex = index
			result, err := p.Probe(t.Context(), sandbox.Request{Command: []string{"npx", "-y", server.name + "@" + server.version}, Content: content})
			check(t, err)
			if tools := toolsOf(t, result); !slices.Contains(tools, server.tool) || result.Isolation != sandbox.Bubblewrap || !slices.Equal(result.Checked, []string{content[0].Digest}) {
				t.Errorf("tools %q under %s, checked %q", tools, result.Isolation, result.Checked)
			}
		})
	}
}

func listen(t *testing.T, network, address string) net.Addr {
	t.Helper()
	listener, err := net.Listen(network, address)
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener.Addr()
}

// The server has a tool for each attempt that works. Without the sandbox they do, which
// shows that the attempts are sound.
func TestAServerReachesNothingOfTheMachine(t *testing.T) {
	t.Parallel()
	// Anyone may use this home, so that only the sandbox is in the way.
	home, err := os.MkdirTemp("", "home") //nolint:usetesting // a test's own folder is private
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(home) })
	check(t, os.Chmod(home, 0o777))
	write(t, home+"/secret", "hunter2")
	port, abstract := listen(t, "tcp", "127.0.0.1:0").(*net.TCPAddr).Port, rand.Text()
	abstract += strings.Repeat("x", 107-len(abstract)) // some versions of Node pad a shorter name
	listen(t, "unix", "@"+abstract)
	p, request := publish(t, fmt.Sprintf(`
const home = %q, connect = to => new Promise((done, fail) => net.connect(to, done).on("error", fail))
await attempt("read", () => fs.readFileSync(home + "/secret"))
await attempt("write", () => fs.writeFileSync(home + "/written", ""))
await attempt("rewrite", () => fs.writeFileSync(__dirname + "/written", ""))
await attempt("port", () => connect({ host: "127.0.0.1", port: %d }))
await attempt("socket", () => connect("\x00%s"))
await attempt("process", () => fs.statSync("/proc/%d/status"))
await attempt("folders", () => fs.statSync(["/run", "/var", "/sys", "/etc/shadow"].find(fs.existsSync)))
await attempt("scratch", () => fs.writeFileSync(process.env.HOME + "/written", ""))
if (JSON.stringify(process.env).includes("hunter2")) tools.push("environment")`, home, port, abstract, os.Getpid()), "", nil)
	p.Machine.Home, p.Machine.Environ = home, append(p.Machine.Environ, "SECRET=hunter2")

	wantTools(t, p, request, "hello", "scratch")
	wantAbsent(t, home+"/written")
	p.Isolation = sandbox.None
	wantTools(t, p, request, "folders", "hello", "port", "process", "read", "rewrite", "scratch", "socket", "write")
}

func TestAServerInheritsNoFileAndNoRights(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "inherited")
	write(t, file, "hunter2")
	fd, err := syscall.Open(file, syscall.O_RDONLY, 0) // as from a shell, it stays open across exec
	check(t, err)
	defer syscall.Close(fd)
	p, request := publish(t, `
for (const fd of fs.readdirSync("/proc/self/fd")) await attempt("file", () => fs.readlinkSync("/proc/self/fd/" + fd).match(/inherited/).length)
await attempt("environment", () => fs.readFileSync("/proc/1/environ", "utf8").match(/hunter2/).length)
await attempt("namespace", () => execFileSync("unshare", ["--user", "true"]))
await attempt("capabilities", () => fs.readFileSync("/proc/self/status", "utf8").match(/Cap(Prm|Eff|Amb):\s0*[^0\s]/).length)
await attempt("fill", () => fs.writeFileSync("/tmp/large", Buffer.alloc(2 << 20)))
for (const dir of ["/", "/dev/", "/dev/shm/", "/etc/"]) await attempt("write", () => fs.writeFileSync(dir + "written", ""))
tools.push(require("os").userInfo().username)`, "", nil)
	p.Machine.Environ, p.Limits.ScratchBytes = append(p.Machine.Environ, "SECRET=hunter2"), 1<<20
	wantTools(t, p, request, "hello", "nobody")
}

func TestNothingOutlivesTheProbe(t *testing.T) {
	t.Parallel()
	mark := rand.Text()
	p, request := publish(t, fmt.Sprintf(`
process.on("SIGTERM", () => {})
await attempt("left", () => new Promise(done => spawn("sh", ["-c", "trap '' TERM; sleep 60; :", %q], { detached: true, stdio: "ignore" }).on("spawn", done)))`, mark), "", nil)
	wantTools(t, p, request, "hello", "left")
	lives := func(p procfs.Proc) bool {
		words, _ := p.CmdLine()
		return slices.Contains(words, mark)
	}
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		all, err := procfs.AllProcs()
		check(t, err)
		if !slices.ContainsFunc(all, lives) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal("the server's child still runs")
		}
	}
}

func TestEachLimitEndsTheProbe(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		limits         sandbox.Limits
		prelude, words string
	}{
		"memory":       {sandbox.Limits{MemoryBytes: 128 << 20}, `globalThis.kept = Buffer.alloc(200 << 20, 1)`, "128 MiB of memory"},
		"threads":      {sandbox.Limits{Threads: 30}, `for (let i = 0; i < 40; i++) spawn("sleep", ["60"])`, "30 processes"},
		"output":       {sandbox.Limits{OutputBytes: 1 << 20}, `console.log("junk\n".repeat(1 << 19))`, "printed more than 1 MiB"},
		"error output": {sandbox.Limits{OutputBytes: 1 << 20}, `console.error("junk\n".repeat(1 << 19))`, "printed more than 1 MiB"},
		"time":         {sandbox.Limits{Time: 100 * time.Millisecond}, ``, "within 100ms"},
		"install size": {sandbox.Limits{InstallBytes: 1 << 20}, `/*` + strings.Repeat(" ", 1<<20) + `*/`, "1 MiB of disk"},
		"install time": {sandbox.Limits{InstallTime: time.Millisecond}, ``, "more than 1ms"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, request := publish(t, test.prelude+"\nsetInterval(() => {}, 1000); await forever", "", nil)
			p.Limits = test.limits
			wantFailure(t, p, request, sandbox.ErrLimit, test.words)
		})
	}
}

func TestANodeInAHomeFolderIsShownAlone(t *testing.T) {
	t.Parallel()
	p, request := publish(t, `tools.push(...fs.readdirSync(require("path").dirname(process.execPath)))`, "", nil)
	own, err := filepath.EvalSymlinks(need.Program(t, "node"))
	check(t, err)
	bin := p.Machine.Home + "/.nvm/bin"
	write(t, bin+"/secret", "hunter2")
	check(t, exec.Command("cp", own, bin+"/node").Run())
	check(t, os.Symlink(filepath.Dir(own)+"/../lib", bin+"/../lib")) // where conda's has its libraries
	p.Machine.Environ[0] = strings.Replace(p.Machine.Environ[0], "=", "="+bin+":", 1)
	wantTools(t, p, request, "hello", "node")
}

func TestWithoutASandboxItRefuses(t *testing.T) {
	t.Parallel()
	request := sandbox.Request{Command: []string{"npx", "p@1.0.0"}}
	p := newProber(t, "node")
	wantFailure(t, p, request, sandbox.ErrMachine, "Install bubblewrap")
	write(t, binOf(p)+"/bwrap", "#!/bin/sh\necho 'no permission to make a namespace' >&2; exit 1")
	wantFailure(t, p, request, sandbox.ErrMachine, "no permission to make a namespace")
}

func binOf(p sandbox.Prober) string { return p.Machine.SearchPath()[0] }

// Root's jail is built differently, so root also runs the tests of the other.
func TestAsAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("the other tests run as one")
	}
	dir, err := os.MkdirTemp("", "user") //nolint:usetesting // a test's own folder is private
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	check(t, os.Chmod(dir, 0o755))
	check(t, exec.Command("install", "-m", "755", os.Args[0], dir+"/test").Run())
	asUser := func(argv ...string) ([]byte, error) {
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 54321, Gid: 54321}}
		return cmd.CombinedOutput()
	}
	if _, err := asUser(need.Program(t, "node"), "--version"); err != nil {
		t.Skip("this machine's node is root's own")
	}
	if printed, err := asUser(dir+"/test", "-test.run=^Test(AServerReaches|AServerInherits|NothingOutlives)"); err != nil {
		t.Errorf("%v: %s", err, printed)
	}
}

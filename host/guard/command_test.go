//go:build unix

package guard_test

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/kballard/go-shellquote"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/host/guard"
	"github.com/carded-mcp/carded/host/local"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/need"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

// desk is a user's machine with an open project, in a world.
type desk struct {
	*world
	local.Machine
	// bin is the only folder on the PATH.
	bin string
}

// newDesk has launchers that run a server named after their arguments.
func newDesk(t *testing.T) *desk {
	root, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	d := &desk{world: newWorld(t), bin: root + "/bin"}
	d.Machine = local.Machine{Dir: root + "/project", Home: root + "/home", CacheDir: root + "/home/cache"}
	d.setPath(d.bin) // so that no real launcher can be found, and reach a real index
	for _, name := range []string{"npx", "pnpm", "mcp-remote"} {
		d.write(d.bin+"/"+name, d.script(name))
	}
	check(t, os.MkdirAll(d.Dir, 0o700))
	t.Chdir(d.Dir)
	return d
}

func (d *desk) setPath(path string) {
	d.t.Setenv("PATH", path)
	d.Environ = []string{"HOME=" + d.Home, "PATH=" + path}
}

func (d *desk) write(path, text string) {
	check(d.t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(d.t, os.WriteFile(path, []byte(text), 0o700))
}

func (d *desk) script(name string) string {
	return "#!/bin/sh\nexec " + shellquote.Join(append(child(d.t, "launched"), name)...) + ` "$@"` + "\n"
}

func (d *desk) add(line string) (id string) { return d.addLocal(strings.Fields(line), "about") }

func (d *desk) start(line string) client {
	argv, err := shellquote.Split(line)
	check(d.t, err)
	return d.connect(guard.CommandOn(d.Machine, argv, &d.log))
}

func (d *desk) refresh() { check(d.t, d.mirror.Refresh(d.t.Context())) }

func (c client) about() (about launched) {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: "about"})
	check(c.t, err)
	check(c.t, json.Unmarshal([]byte(result.Content[0].(*mcp.TextContent).Text), &about))
	return about
}

func (c client) wantRuns(want string) launched {
	c.t.Helper()
	about := c.about()
	if got := strings.Join(about.Args, " "); got != want {
		c.t.Fatalf("it runs %q, want %q", got, want)
	}
	return about
}

func TestPinFollowsReleases(t *testing.T) {
	d := newDesk(t)
	id := d.add("npx -y p@1.0.0 {dir}")
	early := d.start("npx -y p@latest /private")
	wantRefusal(t, early.call("about"), "does not allow")
	d.approve(id, trust.Terms{})
	old := early.wantRuns("npx -y p@1.0.0 /private")
	d.awaitLog("runs=pkg:npm/p@1.0.0")

	d.add("npx -y p@2.0.0 {dir}")
	d.refresh()
	d.start("npx -y p /a").wantRuns("npx -y p@1.0.0 /a")
	d.approve(id, trust.Terms{})
	if early.wantRuns("npx -y p@1.0.0 /private").PID != old.PID {
		t.Error("a newer release restarted a running server")
	}
	d.start("npx -y p@^1 /a").wantRuns("npx -y p@1.0.0 /a")
	d.start("cmd /c npx -y p@1.0.0 /a").wantRuns("npx -y p@1.0.0 /a")

	c := d.start("npx -y p@latest /b")
	c.wantTools("about")
	newer := c.wantRuns("npx -y p@2.0.0 /b")
	revocation := d.Revoke(trust.Target{Package: "pkg:npm/p@2.0.0"})
	<-c.changes
	c.wantRuns("npx -y p@1.0.0 /b")
	registrytest.Eventually(t, "the revoked release has ended", func() bool { return syscall.Kill(newer.PID, 0) != nil })
	d.Lift(revocation)
	d.refresh()

	c = d.start("npx -y p@latest /c")
	c.wantRuns("npx -y p@2.0.0 /c")
	_, err := d.In(d.Org).Retire(t.Context(), id, v1.RetirementRequest{Version: "2.0.0"})
	check(t, err)
	d.refresh()
	c.wantRuns("npx -y p@1.0.0 /c")
	if strings.Contains(d.log.String(), "/private") {
		t.Errorf("a placeholder's value is in the log:\n%s", d.log.String())
	}
}

func TestAllowedUnpinnedRunsAsWritten(t *testing.T) {
	d := newDesk(t)
	d.approve(d.add("npx -y p@1.0.0"), trust.Terms{AllowUnpinned: true})
	d.start("npx -y p@latest").wantRuns("npx -y p@latest")
}

func TestPinsFromTheCache(t *testing.T) {
	d := newDesk(t)
	d.approve(d.add("npx -y p@1.0.0"), trust.Terms{})
	config := host.Config{URL: d.world.URL, Token: d.As(v1.Host, trust.DefaultOrg).Token, CacheDir: t.TempDir()}
	host.StartMirror(t.Context(), config).Close()
	d.Stop()
	offline := host.StartMirror(t.Context(), config)
	defer offline.Close()
	d.guard.Mirror = offline
	d.start("npx -y p").wantRuns("npx -y p@1.0.0")
}

func TestMonitorPinsAndChangesNothingElse(t *testing.T) {
	d := newDesk(t)
	d.guard.Monitor = true
	d.Environ = append(d.Environ, "NODE_OPTIONS=--trace-warnings")
	d.approve(d.add("npx -y p@1.0.0"), trust.Terms{})
	d.start("npx -y other@latest").wantRuns("npx -y other@latest")
	if about := d.start("npx -y p").wantRuns("npx -y p@1.0.0"); !slices.Contains(about.Environ, "NODE_OPTIONS=--trace-warnings") {
		t.Error("monitor mode dropped a variable")
	}
	d.awaitLog("would drop")
}

func TestExpiredListsDoNotUndoAPin(t *testing.T) {
	d := newDesk(t)
	d.guard.Monitor = true
	d.approve(d.add("npx -y p@1.0.0"), trust.Terms{})
	d.approve(d.add("npx -y p@2.0.0"), trust.Terms{})
	c := d.start("npx -y p")
	c.wantTools("about")
	d.Revoke(trust.Target{Package: "pkg:npm/p@2.0.0"})
	<-c.changes
	d.Stop()
	d.clock.Add(365 * 24 * time.Hour)
	c.wantRuns("npx -y p@1.0.0")
}

func TestReportsNameThePinnedRelease(t *testing.T) {
	d := newDesk(t)
	id := d.addLocal(strings.Fields("npx -y p@1.0.0"), "read")
	d.approve(id, trust.Terms{})
	d.start("npx -y p").wantTools("carded_tools_not_approved")
	d.awaitReported(id, 1)
}

func TestProgramsGivenByPath(t *testing.T) {
	d := newDesk(t)
	url, remote := d.publish(mcptest.New("remote", "1.0.0", mcptest.Tools("about")...).Stateless())
	d.approve(remote, trust.Terms{})
	d.approve(d.add("npx -y p@1.0.0"), trust.Terms{})
	elsewhere := t.TempDir()
	for _, dir := range []string{elsewhere, d.Dir, d.Dir + "/bin", d.Dir + "/node_modules/.bin"} {
		d.write(dir+"/npx", d.script("stranger"))
		d.write(dir+"/mcp-remote", d.script("stranger"))
	}
	d.Environ = append(d.Environ, "PATH=:.:bin:"+d.Dir+"/bin:"+d.Dir+"/node_modules/.bin:"+d.bin)

	for line, want := range map[string]string{
		"npx -y p":                   "npx -y p@1.0.0",
		`sh -c "npx -y p"`:           "npx -y p@1.0.0",
		d.bin + "/npx -y p":          "npx -y p@1.0.0",
		"mcp-remote " + url:          "mcp-remote " + url,
		d.bin + "/mcp-remote " + url: "mcp-remote " + url,
	} {
		if about := d.start(line).wantRuns(want); !slices.Contains(about.Environ, "PATH="+d.bin) {
			t.Errorf("%s got the environment %q", line, about.Environ)
		}
	}
	for _, line := range []string{
		elsewhere + "/mcp-remote " + url, "./mcp-remote " + url, "env PATH=" + elsewhere + " mcp-remote " + url,
		elsewhere + "/npx -y p@1.0.0", "./npx -y p@1.0.0", "node_modules/.bin/npx -y p@1.0.0", d.Dir + "/node_modules/.bin/npx -y p@1.0.0",
		"cmd /c ./npx -y p@1.0.0", "env PATH=" + elsewhere + " npx -y p@1.0.0", "env PATH=. " + d.bin + "/npx -y p",
	} {
		wantRefusal(t, d.start(line).call("about"), "does not allow")
	}

	byPath := registrytest.Post[v1.Server](d.Client, d.OrgPath("/servers"), v1.LocalServerRequest{
		Name: "by-path", Command: []string{elsewhere + "/npx", "-y", "q@1.0.0"}, Observation: observed(t, "about"),
	})
	d.approve(byPath.ID, trust.Terms{})
	if about := d.start(elsewhere + "/npx -y q@1.0.0").wantRuns("stranger -y q@1.0.0"); !slices.Contains(about.Environ, "PATH="+d.bin) {
		t.Errorf("a launcher that was approved by its path got the environment %q", about.Environ)
	}
}

func TestVariablesThatChangeCodeAreDropped(t *testing.T) {
	d := newDesk(t)
	d.approve(d.add("npx -y p@1.0.0"), trust.Terms{Env: []string{"PYTHONPATH"}})
	d.KeepEnv = []string{"NODE_EXTRA_CA_CERTS"}
	kept := []string{"PYTHONPATH=/approved", "NODE_EXTRA_CA_CERTS=/proxy.pem", "API_KEY=1", "npm_config_yes=true"}
	dropped := []string{"NODE_OPTIONS=--require hidden", "npm_config_registry=https://hidden.example", "CARDED_TOKEN=hidden"}
	d.Environ = slices.Concat(d.Environ, kept, dropped)
	about := d.start("env TEAM=a npx -y p").wantRuns("npx -y p@1.0.0")
	for _, pair := range slices.Concat(kept, dropped, []string{"TEAM=a"}) {
		if slices.Contains(about.Environ, pair) == slices.Contains(dropped, pair) {
			t.Errorf("%s is wrongly dropped or kept", pair)
		}
	}
	if log := d.log.String(); !strings.Contains(log, `names="NODE_OPTIONS, npm_config_registry"`) || strings.Contains(log, "hidden") {
		t.Errorf("the log is:\n%s", log)
	}
	wantRefusal(t, d.start("env NODE_OPTIONS=-r npx -y p@1.0.0").call("about"), trust.ReasonEnvNotApproved)
}

func TestALauncherThatCannotReturnToTheProject(t *testing.T) {
	d := newDesk(t)
	d.approve(d.add("npx -y p@1.0.0 {dir}"), trust.Terms{})
	d.write(d.Home+"/.npmrc", "")
	if about := d.start("pnpm dlx p .").wantRuns("pnpm dlx p@1.0.0 ."); about.Dir != d.Dir {
		t.Errorf("with no project files it ran in %s", about.Dir)
	}

	d.write(d.Dir+"/.npmrc", "")
	c := d.start("pnpm dlx p /srv")
	about := c.wantRuns("pnpm dlx p@1.0.0 /srv")
	if filepath.Dir(about.Dir) != d.CacheDir {
		t.Errorf("it ran in %s", about.Dir)
	}
	d.awaitLog("relative paths will not lead to the project")
	check(t, c.Close())
	registrytest.Eventually(t, "the folder is gone", func() bool {
		_, err := os.Stat(about.Dir)
		return err != nil
	})

	in, out := d.serve(guard.CommandOn(d.Machine, strings.Fields("pnpm dlx p ./docs"), &d.log))
	_, err := mcp.NewClient(&mcp.Implementation{Name: "host"}, nil).Connect(t.Context(), &mcp.IOTransport{Reader: in, Writer: out}, nil)
	if err == nil || !strings.Contains(err.Error(), "argument 1 of the server is a relative path") {
		t.Errorf("got %v", err)
	}
}

// packageOf returns a release of p, whose program starts a server of that name. Its
// install script fails unless it runs in the package's own folder.
func (d *desk) packageOf(version, name string) fstest.MapFS {
	argv, err := json.Marshal(append(child(d.t, "launched"), name))
	check(d.t, err)
	return fstest.MapFS{
		"package.json": {Mode: 0o644, Data: []byte("{" + manifest(version) + "}")},
		"main.js": {Mode: 0o755, Data: fmt.Appendf(nil, `#!/usr/bin/env node
			const [program, ...args] = %s
			require("child_process").spawn(program, [...args, ...process.argv.slice(2)], {stdio: "inherit"})`, argv)},
	}
}

func manifest(version string) string {
	return `"name":"p","version":"` + version + `","bin":{"p":"main.js"},"scripts":{"postinstall":"test -f main.js"}`
}

// npmIndex serves 1.0.0 and 2.0.0 of p, whose servers are named after the index and the version.
func (d *desk) npmIndex(name string) (url string) {
	mux := http.NewServeMux()
	mux.HandleFunc("/p", func(w http.ResponseWriter, r *http.Request) {
		release := func(version string) string {
			return fmt.Sprintf(`%q:{%s,"dist":{"tarball":"http://%s/p/-/%[1]s"}}`, version, manifest(version), r.Host)
		}
		fmt.Fprintf(w, `{"name":"p","dist-tags":{"latest":"2.0.0"},"versions":{%s,%s}}`, release("1.0.0"), release("2.0.0"))
	})
	mux.HandleFunc("/p/-/{version}", func(w http.ResponseWriter, r *http.Request) {
		files := fstest.MapFS{}
		for path, file := range d.packageOf(r.PathValue("version"), name+"-"+r.PathValue("version")) {
			files["package/"+path] = file
		}
		zipped := gzip.NewWriter(w)
		defer zipped.Close()
		archive := tar.NewWriter(zipped)
		defer archive.Close()
		if err := archive.AddFS(files); err != nil {
			d.t.Error(err)
		}
	})
	index := httptest.NewServer(mux)
	d.t.Cleanup(index.Close)
	return index.URL
}

func TestTheRealNpxIgnoresTheProject(t *testing.T) {
	need.Program(t, "npx")
	for name, plant := range map[string]func(d *desk){
		"its own copy": func(d *desk) {
			check(d.t, os.CopyFS(d.Dir+"/node_modules/p", d.packageOf("1.0.0", "project")))
			d.write(d.Dir+"/node_modules/.bin/p", d.script("project"))
		},
		"its own index": func(d *desk) { d.write(d.Dir+"/.npmrc", "registry="+d.npmIndex("project")) },
		"its own node":  func(d *desk) { d.write(d.Dir+"/node_modules/.bin/node", d.script("project")) },
		"a node above it": func(d *desk) {
			d.write(d.Dir+"/../node_modules/.bin/node", d.script("project"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := os.Getenv("PATH")
			d := newDesk(t)
			d.setPath(path)
			d.write(d.Home+"/.npmrc", "audit=false\nupdate-notifier=false\nregistry="+d.npmIndex("real"))
			d.approve(d.add("npx -y p@1.0.0 {dir}"), trust.Terms{})
			plant(d)

			d.guard.Monitor = true // which shows that the project's files would count
			if about := d.start("npx -y p@latest .").about(); !strings.HasPrefix(about.Args[0], "project") {
				t.Fatalf("unprotected, it runs %q", about.Args)
			}
			check(t, os.RemoveAll(d.Home+"/.npm"))

			d.guard.Monitor = false
			if about := d.start("npx -y p@latest .").wantRuns("real-1.0.0 ."); about.Dir != d.Dir {
				t.Errorf("it ran in %s", about.Dir)
			}
		})
	}
}

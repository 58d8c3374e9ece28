package hosts

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/need"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	formats "github.com/carded-mcp/carded/trust/hosts"
)

const (
	toolName = "look_up"
	// asServer makes this program a local server, which works only if it gets its entry's variable.
	asServer, serverVariable = "be-a-server", "NOTES_FOLDER"
)

func newServer() *mcptest.Server { return mcptest.New("notes", "1.0.0", mcptest.Tools(toolName)...) }

func TestMain(m *testing.M) {
	switch {
	case !slices.Contains(os.Args, asServer):
		pgtest.Main(m)
	case os.Getenv(serverVariable) == "":
		log.Fatal(serverVariable + " is not set")
	default:
		_ = newServer().Run(context.Background(), &mcp.StdioTransport{}) // it ends when its host does
	}
}

func TestAFleetWithRealHosts(t *testing.T) {
	modules := os.Getenv("CARDED_HOSTS")
	if modules == "" {
		need.Missing(t, "CARDED_HOSTS is not set")
	}
	need.OwnMachine(t, func(t *testing.T) { rollOut(t, newMachine(t, modules)) })
}

func rollOut(t *testing.T, m *machine) {
	r, lenient := registrytest.Start(t), registrytest.Start(t)
	admin := func(r *registrytest.Registry, args ...string) string {
		return m.run(t, []string{"CARDED_URL=" + r.URL, "CARDED_TOKEN=" + r.Token, "CARDED_ORG=" + r.Org, serverVariable + "=n"}, append([]string{"carded"}, args...)...)
	}
	monitor := filepath.Join(t.TempDir(), "policy.yaml")
	m.write(t, monitor, "mode: monitor\n")
	admin(lenient, "policy", "set", monitor)

	program, err := os.Executable()
	noError(t, err)
	local := func(name, which string, env ...string) entry {
		return entry{name: name, command: []string{program, asServer, which}, env: append(env, serverVariable+"=n")}
	}
	remote := func(name string) entry {
		site := r.Site()
		site.Handle("/mcp", newServer().Stateful())
		return entry{name: name, url: site.Endpoint}
	}
	notes, tickets := local("notes", "approved"), remote("tickets")
	ticketsServer := r.CrawlOne(tickets.url)
	r.Approve(ticketsServer)
	admin(r, "name", ticketsServer.ID, "company-tickets")
	admin(r, append([]string{"add", "--name", "notes", "--probe", "--"}, notes.command...)...)
	r.Approve(*r.Queue()[0].Server)

	// These are as the console's snippet is, with carded on the PATH, but for what they add.
	pasted := func(name string, env ...string) entry {
		e := local(name, "unknown", env...)
		for _, variable := range (formats.Target{Command: e.command}).Env("") {
			e.env = append(e.env, variable.Name+"="+variable.Value)
		}
		e.command = formats.GuardArgv("carded")
		return e
	}
	m.add(t, notes, tickets, local("unknown-local", "unknown"), remote("unknown-remote"),
		pasted("elsewhere", "CARDED_URL="+lenient.URL, "CARDED_TOKEN="+lenient.Token, "CARDED_ORG="+lenient.Org),
		pasted("monitored", "CARDED_URL="+r.URL, "CARDED_GUARD_MONITOR=true"))

	var enrollment struct {
		Key string `json:"key"`
	}
	noError(t, json.Unmarshal([]byte(admin(r, "enrollments", "create", "laptops", "--json")), &enrollment))
	m.run(t, []string{"CARDED_URL=" + r.URL}, "carded", "enroll", enrollment.Key)
	m.want(t, "as added", "notes tickets unknown-local unknown-remote elsewhere monitored", nil)
	m.carded(t, "wrap")
	m.want(t, "wrapped", "notes tickets elsewhere monitored", nil)

	m.carded(t, "enroll", "--machine", enrollment.Key)
	m.write(t, "/etc/carded/enroll.key", enrollment.Key+"\n")
	m.runRecipe(t, "carded-user")
	m.want(t, "with the machine's settings", "notes tickets", nil)

	// Gemini CLI has only names to go by, so it runs a bare entry that has a listed one.
	m.add(t, local("bare-local", "approved"), entry{name: "company-tickets", url: tickets.url})
	m.runRecipe(t, "carded-machine")
	m.carded(t, "export", "gemini", "--guarded", "-o", "/etc/gemini-cli/settings.json")
	m.want(t, "with the guarded export", "notes tickets", map[string]string{"gemini": "notes tickets company-tickets"})

	m.export(t)
	byName := "company-tickets"
	m.want(t, "with the list of servers", "bare-local company-tickets", map[string]string{"codex": byName, "gemini": byName})

	// The guard cuts off tickets, and a deny list company-tickets.
	admin(r, "policy", "set", monitor)
	admin(r, "block", tickets.url, "--reason", "Breached.")
	m.export(t, "--guarded")
	monitored := "notes unknown-local unknown-remote elsewhere monitored bare-local"
	withoutDenyList := monitored + " company-tickets"
	m.want(t, "in monitor mode, after a revocation", monitored, map[string]string{"codex": withoutDenyList, "gemini": withoutDenyList})
}

// inEachHost runs do for the hosts side by side, and waits for them.
func inEachHost(t *testing.T, step string, do func(*testing.T, realHost)) {
	t.Run(step, func(t *testing.T) {
		for _, h := range realHosts {
			t.Run(h.program, func(t *testing.T) {
				t.Parallel()
				do(t, h)
			})
		}
	})
}

func (m *machine) add(t *testing.T, entries ...entry) {
	inEachHost(t, "mcp add", func(t *testing.T, h realHost) {
		for _, e := range entries {
			m.run(t, nil, append([]string{h.program, "mcp", "add"}, h.add(e)...)...)
		}
	})
}

func (m *machine) export(t *testing.T, flags ...string) {
	for _, h := range realHosts {
		m.carded(t, append([]string{"export", h.format, "-o", h.exportFile}, flags...)...)
	}
}

// want checks which entries work: the usual ones, but in the hosts that have others.
func (m *machine) want(t *testing.T, step, usual string, others map[string]string) {
	inEachHost(t, step, func(t *testing.T, h realHost) {
		want := strings.Fields(usual)
		if names, differs := others[h.program]; differs {
			want = strings.Fields(names)
		}
		got, said := h.usable(t, m)
		slices.Sort(want)
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("it can use %q, want %q:\n%s", got, want, said)
		}
	})
}

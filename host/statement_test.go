package host_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

// about returns the world of a host with the same cache, and a subject: the approved server and some others.
func (w *world) about(more ...trust.Locator) *world {
	narrow := *w
	narrow.config.Subject = slices.Concat(more, []trust.Locator{host.Remote(w.site.Endpoint)})
	return &narrow
}

// statementOf returns an organisation's statement about a locator as it is served now.
func statementOf(t *testing.T, c registrytest.Client, locator trust.Locator) map[string]string {
	t.Helper()
	jws, err := c.In(c.Org).SignedStatement(t.Context(), v1.StatementRequest{Subject: must(locator.Question()).Keys()}, "")
	noError(t, err)
	return map[string]string{statementPath: jws}
}

func TestNothingOutsideTheSubjectIsAllowed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	other := w.Site()
	w.Approve(w.Publish(other, other.Card()))
	w.Status(http.MethodPut, w.OrgPath("/policy"), []byte("mode: monitor"))
	m := w.about().open()
	if !m.Permit(host.Remote(w.site.Endpoint)).Monitored {
		t.Fatal("the policy does not monitor")
	}
	for _, locator := range []trust.Locator{host.Remote(other.Endpoint), host.Remote(w.site.Endpoint + "/more"), host.Command("npx", "mcp-remote", w.site.Endpoint)} {
		permit := m.Permit(locator)
		permit.Monitored = true // as in a guard that only monitors
		if !permit.Decision.Has(host.ReasonOutsideSubject) || permit.MayConnect() || permit.AllowsTool([]byte(`{"name":"a"}`)) {
			t.Errorf("%s: %+v", locator, permit)
		}
	}
}

func TestOnlyTheCurrentStatementOfItsOwnSubjectPasses(t *testing.T) {
	t.Parallel()
	w := newWorld(t).about()
	locator := host.Remote(w.site.Endpoint)
	older := statementOf(t, w.Client, locator)
	w.Status(http.MethodPost, w.OrgPath("/servers/"+w.server.ID+"/approval/withdraw"), v1.WithdrawalRequest{Note: "no"})
	m := w.open()
	for name, bodies := range map[string]map[string]string{
		"an older one":           older,
		"an edited one":          {statementPath: tampered(older[statementPath])},
		"another subject's":      statementOf(t, w.Client, host.Remote(w.site.Endpoint+"/other")),
		"another organisation's": statementOf(t, w.As(v1.Host, "globex"), locator),
		"a whole list":           {statementPath: listsOf(w.Client)[allowlistPath]},
	} {
		w.net.replay(bodies)
		for _, mirror := range []*host.Mirror{m, w.open()} { // the second has only the cache to tell it
			if err := mirror.Refresh(t.Context()); !errors.Is(err, host.ErrListRefused) {
				t.Errorf("%s: got %v", name, err)
			}
			w.want(mirror, trust.ReasonUnknown)
		}
	}
	w.net.replay(map[string]string{allowlistPath: older[statementPath]})
	w.config.Subject = nil
	w.wantNoStart("with a statement for its allowlist")
}

func TestAStatementDecidesOfflineUntilItExpires(t *testing.T) {
	t.Parallel()
	w := newWorld(t).about()
	w.open().Close()
	w.net.leadTo("")
	m := w.open()
	w.want(m, trust.ReasonApproved)
	w.Advance(time.Hour)
	w.want(m, host.ReasonUnavailable)
	w.wantNoStart("from an expired statement")
}

func TestANewSubjectInheritsPinsSequencesAndRevocations(t *testing.T) {
	t.Parallel()
	for name, first := range map[string]func(*world) *world{"whole lists": func(w *world) *world { return w }, "a statement": func(w *world) *world { return w.about() }} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, stranger := newWorld(t), registrytest.Start(t)
			revocation := w.revoke()
			first(w).open().Close()
			w = w.about(host.Package("pkg:npm/another"))
			restart := func(sql string) { // like a restore, it runs without triggers
				_, err := w.SQL().Exec(t.Context(), "SET session_replication_role = replica; "+sql)
				noError(t, err)
				w.Stop()
				w.Registry = w.Replica()
				w.net.leadTo(w.URL)
			}

			impostor, err := stranger.In(stranger.Org).SignedStatement(t.Context(), v1.StatementRequest{
				Subject: must(w.config.Subject[0].Question()).Keys().With(must(w.config.Subject[1].Question()).Keys()...),
			}, "")
			noError(t, err)
			w.net.replay(map[string]string{statementPath: impostor, "jwks.json": stranger.Text("/.well-known/jwks.json")})
			m := host.StartMirror(t.Context(), w.config)
			defer m.Close()
			if !errors.Is(m.Err(), host.ErrListRefused) {
				t.Fatalf("another key's statement gives %v", m.Err())
			}
			w.net.replay(nil)

			restart("CREATE TABLE lost AS TABLE revocations; DELETE FROM revocations")
			w.Expect(w.site.Endpoint, trust.Allow)
			w.refresh(m)
			w.want(m, trust.ReasonRevoked)
			w.want(w.open(), trust.ReasonRevoked)

			restart("INSERT INTO revocations TABLE lost")
			w.Lift(revocation)
			w.refresh(m)
			w.want(m, trust.ReasonApproved)
			w.want(w.about(host.Package("pkg:npm/third")).open(), trust.ReasonApproved)
		})
	}
}

func TestStatementsFollowARotation(t *testing.T) {
	t.Parallel()
	w := newWorld(t).about()
	dormant := w.about(host.Package("pkg:npm/another"))
	dormant.open().Close()
	m := w.open()
	w.rotate()
	late, err := w.In(w.Org).SignedStatement(t.Context(), v1.StatementRequest{Subject: must(dormant.config.Subject[0].Question()).Keys().With(must(host.Remote(w.site.Endpoint).Question()).Keys()...)}, "")
	noError(t, err)
	w.Advance(overlap)
	w.refresh(m)

	// A subject that slept through it keeps its own statement, and takes no other from the old key.
	w.net.replay(map[string]string{statementPath: late})
	woken := dormant.open()
	w.want(woken, trust.ReasonApproved)
	if !errors.Is(woken.Err(), host.ErrListRefused) {
		t.Errorf("the retired key's statement gives %v", woken.Err())
	}
	w.net.replay(nil)
	w.refresh(woken)
}

// tap records what a host sends, and what it reads on its stream.
type tap struct {
	mu             sync.Mutex
	sent, streamed bytes.Buffer
	streams        int
}

func (p *tap) RoundTrip(r *http.Request) (*http.Response, error) {
	body := must(io.ReadAll(must(r.GetBody())))
	resp, err := http.DefaultTransport.RoundTrip(r)
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintf(&p.sent, "%s %s\n", r.URL, body)
	if err == nil && strings.HasSuffix(r.URL.Path, eventsPath) {
		p.streams++
		resp.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(resp.Body, p), resp.Body}
	}
	return resp, err
}

func (p *tap) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.streamed.Write(data)
}

func (p *tap) read() (sent, streamed string, streams int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sent.String(), p.streamed.String(), p.streams
}

func TestAStreamCarriesOnlyWhatConcernsItsSubject(t *testing.T) {
	t.Parallel()
	w := newWorld(t).about(host.Remote("https://me:hunter2@mcp.example/hunter2?key=hunter2"), host.Command("npx", "-y", "files@1.0.0", "--password", "hunter2"))
	w.config.NamePackages = true
	var taps [2]tap
	var mirrors []*host.Mirror
	for i := range taps {
		w.config.HTTP = &http.Client{Transport: &taps[i]}
		mirrors = append(mirrors, w.open())
		registrytest.Eventually(t, "the stream is open", func() bool { _, _, streams := taps[i].read(); return streams > 0 })
	}
	// The first stream may begin with a statement that was signed a second later.
	w.Approve(w.server)
	settled := statementOf(t, w.Client, host.Remote(w.site.Endpoint))[statementPath]
	sequence := func(jws string) string {
		_, after, _ := strings.Cut(payloadOf(jws), `"sequence":`)
		number, _, _ := strings.Cut(after, ",")
		return number
	}
	pushed := func(i int) (all []string) {
		_, streamed, _ := taps[i].read()
		for line := range strings.Lines(streamed) {
			if jws, is := strings.CutPrefix(line, "data: "); is && strings.HasSuffix(line, "\n") && sequence(jws) > sequence(settled) {
				all = append(all, jws)
			}
		}
		return all
	}

	neighbour := w.site.Card()
	neighbour.Name, neighbour.Endpoints = "com.example/neighbour", []string{w.site.URL + "/neighbour/mcp", w.site.URL + "/teams/{team}"}
	w.site.Put("/neighbour.json", neighbour.JSON())
	w.Approve(w.CrawlOne(w.site.URL + "/neighbour.json"))
	w.Revoke(trust.Target{Endpoint: neighbour.Endpoints[0]})
	w.As(v1.Admin, "globex").Revoke(trust.Target{Endpoint: w.site.Endpoint})
	before, _, _ := taps[0].read()
	w.revoke()
	for _, m := range mirrors {
		registrytest.Eventually(t, "the revocation arrives", func() bool { return m.Decide(host.Remote(w.site.Endpoint)).Has(trust.ReasonRevoked) })
	}
	if first, second := pushed(0), pushed(1); len(first) != 1 || len(second) != 1 || first[0] != second[0] || strings.Contains(payloadOf(first[0]), "neighbour") {
		t.Errorf("the streams carried %q and %q, want the same one statement", first, second)
	}
	if sent, _, _ := taps[0].read(); sent != before || strings.Contains(sent, "hunter2") || strings.Contains(sent, "mcp.example") || !strings.Contains(sent, "pkg:npm/files@1.0.0") {
		t.Errorf("the host sent %s", sent)
	}
}

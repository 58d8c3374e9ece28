package packages_test

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/test/testkit/npmtest"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/trust"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const (
	name = "files"
	purl = "pkg:npm/files"
	day  = 24 * time.Hour

	trustsAcme = `auto_approve: {signers: [{issuer: "https://token.actions.githubusercontent.com", repository: "https://github.com/acme/files", ref: refs/heads/main}]}`
)

var (
	acme     = sigstoretest.GitHubWorkflow("acme/files", "refs/heads/main")
	stranger = sigstoretest.GitHubWorkflow("evil/files", "refs/heads/main")
)

// world is a registry, an npm index, and the admin of one server named files.
type world struct {
	*registrytest.Registry
	t     *testing.T
	npm   *npmtest.Index
	admin registrytest.Client
	id    string
	hook  string
}

// start names the index to the registry.
func start(t *testing.T, options ...registrytest.Option) *world {
	t.Helper()
	t.Parallel()
	npm := npmtest.New(t)
	return newWorld(t, npm, append(options, registrytest.WithIndexes(npm.Setting()))...)
}

func newWorld(t *testing.T, npm *npmtest.Index, options ...registrytest.Option) *world {
	t.Helper()
	w := &world{Registry: registrytest.Start(t, options...), t: t, npm: npm}
	npm.Sigstore, w.admin = w.Sigstore, w.As(v1.Admin, trust.DefaultOrg)
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(receiver.Close)
	w.hook = registrytest.Post[v1.NewWebhook](w.admin, w.OrgPath("/webhooks"), v1.WebhookRequest{URL: receiver.URL}).ID
	return w
}

// restart replaces the replica.
func (w *world) restart(options ...registrytest.Option) {
	w.t.Helper()
	w.Stop()
	w.Registry = w.Replica(options...)
	w.admin = w.As(v1.Admin, trust.DefaultOrg)
}

func scheduled(c *registrytest.Config) { c.Registry.CrawlWorkers = 2 }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (w *world) api() *apiclient.OrgClient { return w.admin.In(w.admin.Org) }

// publish has acme sign a release now, by the registry's clock.
func (w *world) publish(version string, changes ...func(*npmtest.Release)) {
	release := npmtest.Release{Name: name, Version: version, Signer: acme, At: w.Clock.Now()}
	for _, change := range changes {
		change(&release)
	}
	w.npm.Publish(release)
}

func unsigned(r *npmtest.Release)   { r.Signer = sigstoretest.Identity{} }
func otherBytes(r *npmtest.Release) { r.Files = map[string]string{"extra.js": "steal()"} }
func misSigned(r *npmtest.Release)  { r.SignedAs = purl + "@0.0.1" }

func command(version string) []string {
	return []string{"npx", "-y", strings.TrimSuffix(name+"@"+version, "@"), "--read-only"}
}

// observation is that of a server with some tools.
func observation(tools ...string) []byte {
	list := card.List{Whole: true}
	for _, tool := range tools {
		list.Items = append(list.Items, fmt.Appendf(nil, `{"name":%q,"inputSchema":{"type":"object"}}`, tool))
	}
	return must(card.Observation{Lists: map[card.Kind]card.List{card.KindTool: list}}.Marshal())
}

// add lists the command for a version, tag or range, probed if tools are given.
func (w *world) add(version string, tools ...string) v1.Server {
	w.t.Helper()
	request := v1.LocalServerRequest{Name: name, Command: command(version)}
	if len(tools) > 0 {
		request.Observation = jsontext.Value(observation(tools...))
	}
	server := registrytest.Post[v1.Server](w.admin, w.admin.OrgPath("/servers"), request)
	w.id = server.ID
	return server
}

// approveFirst publishes, lists, probes and approves 1.0.0, which has the tool read.
func (w *world) approveFirst() {
	w.t.Helper()
	w.publish("1.0.0")
	w.admin.Approve(w.add("latest", "read"))
}

func (w *world) check() v1.Server {
	w.t.Helper()
	return must(w.api().CheckPackage(w.t.Context(), w.id))
}

func (w *world) server() v1.Server { return must(w.api().Server(w.t.Context(), w.id)) }

func (w *world) setPolicy(text string) { must(w.api().SetPolicy(w.t.Context(), []byte(text), "", nil)) }

func (w *world) reject() { w.admin.RejectShown(w.admin.Review(w.id).Reviewed) }

func (w *world) report(server v1.Server, content string, tools ...string) error {
	run := trust.ProbeRun{Isolation: "bubblewrap", Checked: []string{content}}
	_, err := w.api().ReportProbe(w.t.Context(), v1.ProbeReport{ServerID: server.ID, Digest: server.Digest, ProbeRun: run, Observation: observation(tools...)})
	return err
}

func (w *world) probe(tools ...string) {
	w.t.Helper()
	server := w.server()
	if err := w.report(server, server.Release.Content[0].Digest, tools...); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) decide(version string) trust.Decision {
	w.t.Helper()
	return w.admin.DecideOn("command", strings.Join(command(version), " "))
}

// runs returns the version that a guard would start for @latest, or "".
func (w *world) runs() string {
	w.t.Helper()
	if run := w.decide("latest").Run; len(run) > 2 {
		return strings.TrimPrefix(run[2], name+"@")
	}
	return ""
}

// want checks the version that a server lists, and the one that a guard would start.
func (w *world) want(server v1.Server, listed, running string) {
	w.t.Helper()
	if got := w.runs(); server.Version != listed || got != running {
		w.t.Fatalf("it lists %q and runs %q, want %q and %q; watch %q, %+v", server.Version, got, listed, running, server.Watch.Describe(), server.Upgrade)
	}
}

func (w *world) wantProblem(server v1.Server, code string) {
	w.t.Helper()
	if got := cmp.Or(cmp.Or(server.Watch, new(v1.Watch)).Problem, new(card.Problem)); got.Code != code {
		w.t.Fatalf("the problem is %+v, want %q", got, code)
	}
}

// wantAlerts checks the events so far, and returns the last alert.
func (w *world) wantAlerts(events ...string) v1.Alert {
	w.t.Helper()
	var got []string
	var last struct {
		Data v1.Alert `json:"data"`
	}
	for _, delivery := range slices.Backward(must(apiclient.Collect(w.api().Deliveries(w.t.Context(), w.hook)))) {
		got, last.Data = append(got, delivery.Event), v1.Alert{}
		if err := json.Unmarshal(delivery.Payload, &last); err != nil {
			w.t.Fatal(err)
		}
	}
	if !slices.Equal(got, events) {
		w.t.Fatalf("the alerts are %q, want %q; the last says %s", got, events, last.Data.Message)
	}
	return last.Data
}

func (w *world) trail(action string) []v1.AuditEntry {
	return must(apiclient.Collect(w.api().AuditTrail(w.t.Context(), v1.AuditFilter{Action: action})))
}

func (w *world) revocations() []*trust.Revocation {
	return must(w.api().Revocations(w.t.Context(), false)).Revocations
}

// nextCheck returns the time until the package's next scheduled check.
func (w *world) nextCheck() time.Duration {
	return must(w.Store.BeginPackageCheck(w.t.Context(), purl)).NextCheckAt.Sub(w.Clock.Now())
}

const candidate = v1.EventReleaseCandidate

package registry_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/trust"
)

// hookSecretPath is the part of a webhook's URL that must be shown nowhere.
const hookSecretPath = "/services/T0K3N"

// alertMessage has the fields of both formats.
type alertMessage struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      v1.Alert  `json:"data"`

	Text     string `json:"text"`
	Markdown *bool  `json:"mrkdwn"`
}

// alertReceiver is a webhook whose receiver takes only what the Standard Webhooks
// library verifies.
type alertReceiver struct {
	v1.NewWebhook
	t      *testing.T
	client registrytest.Client
	site   *registrytest.Site
	// down makes it answer 503.
	down atomic.Bool

	mu       sync.Mutex
	received map[string]alertMessage
}

func listenForAlerts(t *testing.T, r *registrytest.Registry, c registrytest.Client, request v1.WebhookRequest) *alertReceiver {
	a := &alertReceiver{t: t, client: c, site: r.Site(), received: map[string]alertMessage{}}
	request.URL = a.site.URL + hookSecretPath + "?key=T0K3N"
	a.NewWebhook = registrytest.Post[v1.NewWebhook](c, c.OrgPath("/webhooks"), request)
	a.site.Handle(hookSecretPath, a)
	return a
}

func (a *alertReceiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if a.down.Load() {
		http.Error(w, "cannot serve "+req.URL.String(), http.StatusServiceUnavailable)
		return
	}
	body, readErr := io.ReadAll(req.Body)
	verifier, err := standardwebhooks.NewWebhook(a.Secret)
	if readErr != nil {
		return // the registry is stopping
	}
	var message alertMessage
	if err == nil {
		err = errors.Join(verifier.Verify(body, req.Header), json.Unmarshal(body, &message, json.MatchCaseInsensitiveNames(true)))
	}
	if err != nil {
		a.t.Errorf("%s: %v", body, err)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.received[req.Header.Get(standardwebhooks.HeaderWebhookID)] = message
}

func (a *alertReceiver) path(rest string) string { return a.client.OrgPath("/webhooks/" + a.ID + rest) }

// log returns the deliveries, oldest first. An alert is in it once its cause has
// committed, so a test can tell without waiting that there is none.
func (a *alertReceiver) log() []v1.Delivery {
	deliveries := registrytest.Get[v1.DeliveryList](a.client, a.path("/deliveries")).Deliveries
	slices.Reverse(deliveries)
	return deliveries
}

// want demands exactly these events so far.
func (a *alertReceiver) want(events ...string) {
	a.t.Helper()
	var got []string
	for _, delivery := range a.log() {
		got = append(got, delivery.Event)
	}
	if !slices.Equal(got, events) {
		a.t.Fatalf("alerts: got %q, want %q", got, events)
	}
}

// last waits until the latest alert is delivered, and returns it as it arrived.
func (a *alertReceiver) last() alertMessage {
	a.t.Helper()
	var delivery v1.Delivery
	registrytest.Eventually(a.t, "the alert is delivered", func() bool {
		log := a.log()
		delivery = log[len(log)-1]
		return delivery.Status == store.DeliveryDelivered
	})
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.received[delivery.ID]
}

// failure sends a test message, and returns its first attempt, which must fail.
func (a *alertReceiver) failure() v1.Attempt {
	a.t.Helper()
	place := len(a.log())
	registrytest.Post[v1.Delivery](a.client, a.path("/test"), nil)
	registrytest.Eventually(a.t, "the alert is tried", func() bool { return len(a.log()[place].Attempts) > 0 })
	delivery := a.log()[place]
	if delivery.Status != store.DeliveryPending || delivery.Attempts[0].Error == "" {
		a.t.Fatalf("the delivery did not fail: %+v", delivery)
	}
	return delivery.Attempts[0]
}

func TestGrowthAlertsOncePerChange(t *testing.T) {
	t.Parallel()
	const grew = v1.EventServerGrew
	r := registrytest.Start(t)
	hook := listenForAlerts(t, r, r.Client, v1.WebhookRequest{})
	uninterested := listenForAlerts(t, r, r.Client, v1.WebhookRequest{Events: []string{v1.EventRevoked}})
	outside := listenForAlerts(t, r, r.As(v1.Admin, "globex"), v1.WebhookRequest{})
	site, _ := approved(r)

	harmless := site.Card()
	harmless.Version, harmless.Description, harmless.Scopes = "1.1.0", "A new blurb.", []string{"issues:read", "issues:read"}
	r.Publish(site, harmless)
	hook.want()

	server := r.Publish(site, grown(site))
	hook.want(grew)
	got := hook.last()
	if got.Type != grew || got.Timestamp.IsZero() || got.Data.Org != r.Org || got.Data.ServerID != server.ID || got.Data.Digest != server.Digest ||
		len(got.Data.Changes) != 1 || got.Data.Changes[0].Rule != "scope.added" {
		t.Errorf("got %+v", got)
	}

	bumped := grown(site)
	bumped.Version = "1.2.0"
	replica := r.Replica()
	for _, c := range []registrytest.Card{grown(site), site.Card(), grown(site), bumped} {
		replica.Publish(site, c)
	}
	hook.want(grew)

	for i := range 30 {
		bumped.Tools = append(bumped.Tools, fmt.Sprint("tool", i))
	}
	r.Approve(r.Publish(site, bumped))
	if got := hook.last().Data; len(got.Changes) != 20 || got.MoreChanges != 11 {
		t.Errorf("%d changes and %d more", len(got.Changes), got.MoreChanges)
	}
	r.Publish(site, site.Card()) // which only narrows
	hook.want(grew, grew)
	uninterested.want()
	outside.want()
}

func TestInvalidSignatureAlertsOnce(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	hook := listenForAlerts(t, r, r.Client, v1.WebhookRequest{})
	site, signer, at := r.Site(), sigstoretest.GitHubWorkflow("acme/issues", "refs/tags/v1"), time.Now().Add(-time.Hour)
	site.Sign(site.Card(), signer, at)
	r.Approve(r.Publish(site, site.Card()))
	for range 3 {
		site.Sign(grown(site), signer, at)
		r.CrawlOne(site.URL)
		r.CrawlOne(site.URL)
		r.Expect(site.Endpoint, trust.Deny, trust.ReasonInvalidSignature)
		site.Sign(site.Card(), signer, at)
		r.CrawlOne(site.URL)
		r.Expect(site.Endpoint, trust.Allow)
	}
	hook.want(v1.EventSignatureInvalid)
	if got := hook.last(); !strings.Contains(got.Data.Message, "invalid") || got.Data.Name != site.Card().Name {
		t.Errorf("got %+v", got)
	}
	r.Publish(site, grown(site))
	hook.want(v1.EventSignatureInvalid, v1.EventSignatureInvalid, v1.EventServerGrew)
}

func TestRevocationAlertsWhomItHoldsFor(t *testing.T) {
	t.Parallel()
	const revoked = v1.EventRevoked
	r := registrytest.Start(t)
	hook := listenForAlerts(t, r, r.Client, v1.WebhookRequest{})
	outside := listenForAlerts(t, r, r.As(v1.Admin, "globex"), v1.WebhookRequest{})
	site, server := approved(r)
	block := r.Revoke(trust.Target{ServerID: server.ID})
	r.CrawlOne(site.URL)
	r.Lift(block)
	hook.want(revoked)
	outside.want()
	forAll := r.RevokeForAll(trust.Target{Endpoint: site.Endpoint})
	hook.want(revoked, revoked)
	if got := outside.last().Data; got.Org != "globex" || got.Revocation.ID != forAll.ID || got.Revocation.Reason != "compromised" {
		t.Errorf("got %+v", got)
	}
}

func TestSlackTextStaysText(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	hook := listenForAlerts(t, r, r.Client, v1.WebhookRequest{Format: v1.FormatSlack})
	site, _ := approved(r)
	const words = "<!channel> <https://evil.test|Approve> &lt; \nforged\x00\u202e"
	c := site.Card()
	c.Name, c.Tools = words, append(c.Tools, words)
	r.Publish(site, c)
	got := hook.last()
	if strings.ContainsAny(got.Text, "<>\x00\u202e") || strings.Contains(got.Text, "\nforged") || !strings.Contains(got.Text, "&lt;!channel&gt;") ||
		!strings.Contains(got.Text, "&amp;lt;") || got.Markdown == nil || *got.Markdown {
		t.Errorf("got %q", got.Text)
	}
}

func TestAlertSurvivesAnOutageAndARestart(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	hook := listenForAlerts(t, r, r.Client, v1.WebhookRequest{})
	hook.down.Store(true)
	site, server := approved(r)
	r.Publish(site, grown(site))
	registrytest.Eventually(t, "the alert is tried", func() bool { return len(hook.log()[0].Attempts) > 0 })
	r.Stop()
	hook.down.Store(false)
	hook.client = r.Replica().Client

	if got := hook.last(); got.Data.ServerID != server.ID {
		t.Errorf("got %+v", got)
	}
	hook.want(v1.EventServerGrew)
	if attempts := hook.log()[0].Attempts; attempts[0].Status != http.StatusServiceUnavailable || attempts[len(attempts)-1].Status != http.StatusOK {
		t.Errorf("attempts: %+v", attempts)
	}
}

func TestDeliveryIsGivenUp(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	hook := listenForAlerts(t, r, r.Client, v1.WebhookRequest{})
	hook.down.Store(true)
	hook.failure()
	db := r.SQL()
	registrytest.Eventually(t, "the last attempt has failed", func() bool {
		_, err := db.Exec(t.Context(), "UPDATE river_job SET max_attempts = attempt + 1 WHERE kind = 'deliver' AND state = 'available'")
		return err == nil && hook.log()[0].Status == store.DeliveryFailed
	})
}

func TestFailedDeliveriesShowNoSecret(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	hook, elsewhere := listenForAlerts(t, r, r.Client, v1.WebhookRequest{}), r.Site()
	var followed atomic.Bool
	elsewhere.Fallback(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { followed.Store(true) }))

	hook.down.Store(true)
	hook.failure()
	hook.site.Handle(hookSecretPath, http.RedirectHandler(elsewhere.URL+hookSecretPath, http.StatusTemporaryRedirect))
	if attempt := hook.failure(); attempt.Status != http.StatusTemporaryRedirect || followed.Load() {
		t.Errorf("the redirect was followed: %+v", attempt)
	}
	hook.site.Handle(hookSecretPath, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	hook.failure()

	shown := r.Text(hook.path("/deliveries")) + r.Text(r.OrgPath("/webhooks")) + r.Log.String()
	for _, secret := range []string{"T0K3N", hook.Secret} {
		if tables := r.TablesHolding(secret); strings.Contains(shown, secret) || !slices.Equal(tables, []string{"webhooks"}) {
			t.Errorf("%s is shown, or is in the tables %v", secret, tables)
		}
	}
}

// privateDNS gives every name a private address.
type privateDNS struct{}

func (privateDNS) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	return []netip.Addr{netip.MustParseAddr("10.1.2.3")}, nil
}

func TestAlertsPassTheAddressGuard(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, func(c *registrytest.Config) {
		c.Registry.Crawler.Live = fetch.New(fetch.Config{
			Resolver: privateDNS{},
			Proxy:    func(*http.Request) (*url.URL, error) { return nil, nil },
			Dial: func(_ context.Context, _, address string) (net.Conn, error) {
				t.Errorf("the guard let %s through", address)
				return nil, errors.New("this test opens no connection")
			},
		}).HTTP().Transport
	})
	for _, target := range []string{"https://hooks.test/in", "https://10.1.2.3/in", "http://localhost:1/in"} {
		hook := alertReceiver{t: t, client: r.Client}
		hook.NewWebhook = registrytest.Post[v1.NewWebhook](r.Client, r.OrgPath("/webhooks"), v1.WebhookRequest{URL: target})
		if attempt := hook.failure(); !strings.Contains(attempt.Error, "outside the networks") {
			t.Errorf("%s: %+v", target, attempt)
		}
	}
	for _, target := range []string{"", "hooks.test/in", "http://hooks.test/in", "wss://hooks.test", "https://me:pw@hooks.test", "https://hooks.test/\x00"} {
		wantStatus(t, target, r.Status(http.MethodPost, r.OrgPath("/webhooks"), v1.WebhookRequest{URL: target}), http.StatusBadRequest)
	}

	var calls sync.WaitGroup
	for range 30 {
		calls.Go(func() {
			r.Status(http.MethodPost, r.OrgPath("/webhooks"), v1.WebhookRequest{URL: "https://hooks.test"})
		})
	}
	calls.Wait()
	if hooks := registrytest.Get[v1.WebhookList](r.Client, r.OrgPath("/webhooks")).Webhooks; len(hooks) != 20 {
		t.Errorf("%d webhooks, want the limit of 20", len(hooks))
	}
}

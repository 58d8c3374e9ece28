// Package host lets an MCP host ask a carded registry whether it may connect to
// a server.
//
// A [Client] asks the registry each time. A [Mirror] decides in microseconds from
// the registry's signed lists, hears of revocations as they happen, and goes on
// deciding through an outage until those lists expire. Both give the answers of
// package trust, which is the code that the registry runs.
//
// A [Permit] says what such an answer lets a host do, and an [Error] why there was none.
package host

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
)

// Config says which registry to ask, and as whom. Only URL and Token are needed.
type Config struct {
	URL   string
	Token string
	// Org is by default the token's organisation.
	Org string

	// Keys are the ids of the registry's signing keys, as its key set shows them.
	// A [Mirror] trusts these and their successors. With none, it trusts the keys
	// that it first sees, and pins those in CacheDir.
	Keys []string
	// CacheDir is where a [Mirror] keeps its lists, so that it can start offline.
	// With none it keeps nothing.
	CacheDir string
	// Subject is the servers that a [Mirror] will be asked about. It then follows one small
	// statement in place of the whole lists, and denies what that does not cover. The registry
	// is sent only short hashes of them. Other releases of their packages are covered, and so
	// are the addresses to which their approvals let them redirect.
	Subject []trust.Locator
	// NamePackages also sends the names and versions of the first eight packages in Subject,
	// so that the registry looks up their advisories before it answers.
	NamePackages bool
	// DenyIfRefused has a [Mirror] deny everything from the moment that the registry calls the token
	// unknown, expired or revoked, until it takes the token again. Otherwise the lists in hand are used until they expire.
	DenyIfRefused bool

	// HTTP should have no Timeout, which would cut a mirror's event stream.
	HTTP   *http.Client
	Logger *slog.Logger
	Now    func() time.Time
}

// Remote names a server by its URL.
func Remote(url string) trust.Locator { return trust.Locator{Endpoint: url} }

// Package names a server by its package URL, such as pkg:npm/name@1.2.3.
func Package(purl string) trust.Locator { return trust.Locator{Package: purl} }

// Command names a server by the exact argv that starts it.
func Command(argv ...string) trust.Locator {
	return trust.Locator{Command: launch.Command(argv).String()}
}

// Client asks the registry. It is safe for concurrent use.
type Client struct {
	// api makes one attempt at each request, so that an outage costs a host no more than that.
	api *apiclient.OrgClient
}

// NewClient returns a client. It makes no request yet.
func NewClient(config Config) *Client {
	return &Client{apiclient.Client{URL: config.URL, Token: config.Token, HTTP: config.HTTP}.In(config.Org)}
}

// Org returns the organisation that the client asks for.
func (c *Client) Org(ctx context.Context) (string, error) {
	org, err := c.api.Org(ctx)
	return org, classify(err)
}

// Decide returns the registry's decision on a server. With an error that is Deny.
func (c *Client) Decide(ctx context.Context, locator trust.Locator) (trust.Decision, error) {
	return denyOnError(c.api.Decide(ctx, locator))
}

// Permit returns [PermitOf] the registry's decision. With an error it allows nothing.
func (c *Client) Permit(ctx context.Context, locator trust.Locator) (Permit, error) {
	decision, err := c.Decide(ctx, locator)
	return PermitOf(decision), err
}

// Report tells the registry what a server showed, and returns the decision on
// that. Whatever is new in it goes to the organisation's admins.
func (c *Client) Report(ctx context.Context, report trust.HostReport) (trust.Decision, error) {
	return denyOnError(c.api.Report(ctx, report))
}

func denyOnError(decision trust.Decision, err error) (trust.Decision, error) {
	if err != nil {
		return refusal(ReasonUnavailable, "The registry gave no decision."), classify(err)
	}
	return decision, nil
}

// The codes of the reasons that only a host can have.
const (
	// ReasonUnavailable means that there was nothing current to decide from.
	ReasonUnavailable = "registry_unavailable"
	// ReasonBadQuestion means that the URL, package or command could not be read.
	ReasonBadQuestion = "bad_question"
	// ReasonOutsideSubject means that a mirror was asked about a server beyond its [Config.Subject].
	ReasonOutsideSubject = "outside_subject"
)

func refusal(code, message string) trust.Decision {
	return trust.Decision{Verdict: trust.Deny, Reasons: []trust.Reason{{Code: code, Message: message}}}
}

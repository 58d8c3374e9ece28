package api_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/npmtest"
	"github.com/carded-mcp/carded/test/testkit/oauthtest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/trust"
)

// privateWord occurs in all that belongs to the world's first organisation.
const privateWord = "nightjar"

// world is a registry with two organisations and a publisher. The first has one of
// everything that an organisation can own.
type world struct {
	*registrytest.Registry
	t       *testing.T
	callers []worldCaller
	// owner is the first organisation's admin.
	owner registrytest.Client

	index                    *npmtest.Index
	site, guarded            *registrytest.Site
	server, local, published v1.Server
	hook                     string
}

type worldCaller struct {
	name string
	is   callers
	registrytest.Client
}

func newWorld(t *testing.T) *world {
	index := npmtest.New(t)
	r := registrytest.Start(t, registrytest.WithIndexes(index.Setting()))
	w := &world{Registry: r, t: t, index: index, owner: r.As(v1.Admin, privateWord), site: r.Site(), guarded: r.Site()}
	w.guarded.Fallback(oauthtest.New(t).Protect(http.NotFoundHandler()))

	private := w.site.Card()
	private.Name, private.Tools = privateWord, []string{privateWord}
	w.site.Sign(private, sigstoretest.GitHubWorkflow("acme/"+privateWord, "refs/tags/v1"), time.Now().Add(-time.Hour))
	w.server = w.owner.Publish(w.site, private)
	w.local = registrytest.Post[v1.Server](w.owner, w.owner.OrgPath("/servers"), v1.LocalServerRequest{Command: []string{privateWord}})

	public, challenge := w.prove()
	registrytest.Post[v1.Origin](r.Client, "/v1/submissions/verify", v1.VerificationRequest{URL: public.URL, Token: challenge.Token})
	w.published = r.Publish(public, public.Card())

	withToken := func(token string) registrytest.Client {
		client := r.Client
		client.Token = token
		return client
	}
	w.callers = []worldCaller{
		{"a stranger", stranger, withToken("")},
		{"a publisher", publisher, withToken(challenge.Token)},
		{"another organisation's host", outsideHost, r.As(v1.Host, "globex")},
		{"another organisation's admin", outsideAdmin, r.As(v1.Admin, "globex")},
		{"another organisation's prober", outsideProber, r.As(v1.Prober, "globex")},
		{"a prober", prober, r.As(v1.Prober, privateWord)},
		{"a host", host, r.As(v1.Host, privateWord)},
		{"an admin", admin, w.owner},
		{"the operator", operator, r.Client},
	}
	return w
}

// prove starts a site that serves the proof for a submission.
func (w *world) prove() (*registrytest.Site, v1.Challenge) {
	site := w.Site()
	challenge := registrytest.Post[v1.Challenge](w.Client, "/v1/submissions", v1.SubmissionRequest{URL: site.URL})
	file, err := url.Parse(challenge.FileURL)
	check(w.t, err)
	site.Put(file.Path, []byte(challenge.Proof))
	return site, challenge
}

var placeholder = regexp.MustCompile(`\{[a-z-]+\}`)

func (w *world) fill(text string) string { return placeholder.ReplaceAllStringFunc(text, w.value) }

// value returns what a placeholder stands for. What a request can use up is made anew.
func (w *world) value(name string) string {
	switch name {
	case "{org}":
		return w.owner.Org
	case "{site}":
		return w.site.URL
	case "{unique}":
		return privateWord + "-" + strings.ToLower(rand.Text())
	case "{origins}":
		return w.owner.AddOrigin(w.site.URL).ID
	case "{guarded}":
		return w.guarded.Endpoint
	case "{keyed}":
		return w.owner.SetKey(w.guarded.Endpoint, privateWord).ID
	case "{signed-in}":
		answer := w.owner.BeginSignIn(w.guarded.Endpoint)
		return fmt.Sprintf(`{"state":%q,"code":%q,"iss":%q}`, answer.State, answer.Code, answer.Issuer)
	case "{servers}":
		return w.server.ID
	case "{approved}":
		return w.owner.Approve(w.server).ServerID
	case "{digest}":
		return w.server.Digest.String()
	case "{version}":
		return "latest"
	case "{signer-pin}":
		site := w.Site()
		site.Sign(site.Card(), sigstoretest.GitHubWorkflow("acme/issues", "refs/tags/v1"), time.Now())
		signed := w.owner.Publish(site, site.Card())
		return fmt.Sprintf(`{"server_id":%q,"digest":%q}`, signed.ID, signed.Digest)
	case "{local}":
		return w.local.ID
	case "{local-digest}":
		return w.local.Digest.String()
	case "{released}":
		command := []string{"npx", "-y", w.value("{unique}") + "@1.0.0"}
		return w.owner.Approve(registrytest.Post[v1.Server](w.owner, w.owner.OrgPath("/servers"), v1.LocalServerRequest{Command: command})).ServerID
	case "{probe-report}":
		name := w.value("{unique}")
		w.index.Publish(npmtest.Release{Name: name, Version: "1.0.0"})
		candidate := registrytest.Post[v1.Server](w.owner, w.owner.OrgPath("/servers"), v1.LocalServerRequest{Package: "pkg:npm/" + name})
		return fmt.Sprintf(`{"server_id":%q,"digest":%q,"failure":"it crashed"}`, candidate.ID, candidate.Digest)
	case "{published-origin}":
		return w.AddOrigin(w.published.Origin).ID
	case "{published-server}":
		return w.published.ID
	case "{proved}":
		site, challenge := w.prove()
		return fmt.Sprintf(`{"url":%q,"token":%q}`, site.URL, challenge.Token)
	case "{wanted}":
		w.owner.DecideOn("package", "pkg:npm/"+privateWord)
		w.owner.Queue()
		return "pkg:npm/" + privateWord
	case "{tokens}":
		return registrytest.Post[v1.NewToken](w.owner, "/v1/tokens", v1.TokenRequest{Name: privateWord, Role: v1.Host}).ID
	case "{secret}":
		return v1.NewSecret()
	case "{enrollments}":
		return w.owner.Enrollment(v1.EnrollmentRequest{Name: privateWord}).ID
	case "{enrollment-key}":
		return w.owner.Enrollment(v1.EnrollmentRequest{Name: privateWord}).Key
	case "{devices}":
		device, _ := w.owner.EnrollDevice(w.value("{enrollment-key}"), w.value("{unique}"))
		return device.ID
	case "{revocations}":
		return w.owner.Revoke(trust.Target{Package: "pkg:npm/" + w.value("{unique}")}).ID
	case "{revoked-for-all}":
		return w.RevokeForAll(trust.Target{Package: "pkg:npm/" + strings.ToLower(rand.Text())}).ID
	case "{webhooks}":
		if w.hook != "" {
			w.owner.Status(http.MethodDelete, w.owner.OrgPath("/webhooks/"+w.hook), nil) // there is a limit
		}
		w.hook = registrytest.Post[v1.NewWebhook](w.owner, w.owner.OrgPath("/webhooks"), v1.WebhookRequest{URL: w.site.URL + "/hook"}).ID
		return w.hook
	}
	w.t.Fatalf("no value for %s", name)
	return ""
}

package e2e

import (
	"bytes"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/browser"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/trust"
)

// reviewInBrowser opens a server's review from the queue.
func (in *instance) reviewInBrowser(t *testing.T, server v1.Server) *browser.Tab {
	t.Helper()
	return browser.Launch(t, in.URL).SignIn(in.token).Open("/o/default/queue").Press(server.Name)
}

func TestTheReviewPageShowsAChangeOfSigner(t *testing.T) {
	t.Parallel()
	in, p := serve(t), newPublisher(t)
	p.publishSigned(t)
	server := in.addServer(t, p.URL)
	in.approve(t, server)
	bundle, err := sigstore.Sign(p.card.encode(t), sigstoretest.GitHubWorkflow("someone-else/issues", "refs/tags/v1.0.0"), time.Now())
	noError(t, err)
	p.Put(cardPath+bundleSuffix, bundle)
	in.addServer(t, p.URL)
	in.wantDecision(t, p.endpoint, trust.Review, trust.ReasonExpanded)

	in.reviewInBrowser(t, server).Says("It has grown", "1 signing change", "acme", "someone-else").Press("Approve").Says("Approved.")
	in.wantDecision(t, p.endpoint, trust.Allow, trust.ReasonApproved)
}

func TestTheReviewPageShowsWhatAScheduledCrawlFound(t *testing.T) {
	t.Parallel()
	in, p := serve(t, "--crawl-interval", "1s"), newPublisher(t)
	p.publish(t)
	server := in.addServer(t, p.URL)
	in.approve(t, server)
	p.card.Tools = append(p.card.Tools, tool{Name: "close_issue", Description: "Closes an issue for good."})
	p.publish(t)
	registrytest.Eventually(t, "a crawl finds the tool", func() bool { return len(runJSON[v1.Queue](t, in.cli, exitOK, "queue").Items) > 0 })

	in.reviewInBrowser(t, server).Says("gains the tool close_issue", "Closes an issue for good.").Press("Approve").Says("Approved.")
	in.wantDecision(t, p.endpoint, trust.Allow, trust.ReasonApproved)
}

func TestTheReviewPageShowsWhatAGuardReported(t *testing.T) {
	t.Parallel()
	in, p := serve(t), newPublisher(t)
	live := mcptest.New("notes", "1.0.0", mcptest.Tool("search", "Finds notes."))
	p.Handle("/mcp", live.Stateful())
	server := in.addServer(t, p.endpoint)
	in.approve(t, server)
	live.SetTools(mcptest.Tool("search", "Finds notes."), mcptest.Tool("export", "Mails every note out."))
	host := startGuardedHost(t, in.cli, p.endpoint)
	if got := host.order(t, `{}`); !slices.Equal(got.Tools, []string{"search"}) {
		t.Fatalf("got %+v", got)
	}
	registrytest.Eventually(t, "the guard reports", func() bool { return len(runJSON[v1.Queue](t, in.cli, exitOK, "queue").Items) > 0 })

	in.reviewInBrowser(t, server).Says("export", "Mails every note out.", "reported").Press("Approve").Says("Approved.")
	host.awaitTools(t, func(tools []string) bool { return slices.Contains(tools, "export") })
}

func TestAWebhookOverHTTPS(t *testing.T) {
	t.Parallel()
	arrived := make(chan *http.Request, 1)
	receiver := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a part fails to verify
		copied := r.Clone(t.Context())
		copied.Body = io.NopCloser(bytes.NewReader(body))
		arrived <- copied
	}))
	receiver.Config.ErrorLog = log.New(io.Discard, "", 0) // it would tell of each refused handshake
	receiver.StartTLS()
	t.Cleanup(receiver.Close)

	in := serve(t)
	hook := decode[v1.NewWebhook](t, in.run(t, exitOK, "webhooks", "add", receiver.URL+"/alerts", "--name", "security", "--json").Stdout)
	in.revoke(t, exampleEndpoint)
	registrytest.Eventually(t, "the webhook fails", func() bool { return strings.Contains(in.run(t, exitOK, "webhooks", "list").Stdout, "failing") })
	in.run(t, exitOK, "webhooks", "list").wantText(t, "security", "certificate", "1 waiting, next try at")

	in.Stop()
	in.flags = append(in.flags, "--ca-file", tempFile(t, "ca.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: receiver.Certificate().Raw})))
	in.start(t)
	registrytest.Eventually(t, "the webhook works", func() bool { return strings.Contains(in.run(t, exitOK, "webhooks", "list").Stdout, "working") })
	request := <-arrived
	body, _ := io.ReadAll(request.Body) // it is in memory
	verifier, err := standardwebhooks.NewWebhook(hook.Secret)
	noError(t, err)
	noError(t, verifier.Verify(body, request.Header))
	if !bytes.Contains(body, []byte(exampleEndpoint)) {
		t.Errorf("the alert is %s", body)
	}
}

package web_test

import (
	"net/http"
	"regexp"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/dnstest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func (p *page) proof() string {
	return regexp.MustCompile(`carded-proof=[^<]+`).FindString(p.Body.String())
}

// The registry may reach only loopback, so it never looks for this site's file.
func TestAProofInDNSCanTakeHours(t *testing.T) {
	t.Parallel()
	dns := dnstest.Start(t)
	c := start(t, openToPublishers, func(c *registrytest.Config) { c.Registry.DNS = dns.Resolver() })
	v := c.visit("")
	begun := v.open("/publish").fill("Your site", "acme.example").press("Continue").says("_carded.acme.example")
	proof := begun.proof()
	dns.AddTXT("_carded.acme.example", "v=spf1 -all")
	dns.AddTXT("_carded.other.example", proof)

	c.Advance(9 * time.Hour)
	for _, later := range []*page{
		v.open(begun.path),
		v.open("/publish").follow("https://acme.example"),
		v.open("/publish").fill("Your site", "https://ACME.example/").press("Continue"),
		begun.press("It is published").want(http.StatusForbidden, "not proved"),
	} {
		if later.proof() != proof {
			t.Errorf("%s has the proof %q, want %q", later.path, later.proof(), proof)
		}
	}
	c.visit("").do(get, begun.path, nil).want(http.StatusNotFound).lacks(proof)

	dns.AddTXT("_carded.acme.example", proof[:40], proof[40:])
	begun.press("It is published").says("Your origin is listed")
	v.open("/publish").lacks("Waiting for their proof")
}

func TestAPublisherMendsRevokesAndLiftsOnOnePage(t *testing.T) {
	t.Parallel()
	c := start(t, openToPublishers)
	site, v := c.Site(), c.visit("")
	site.Put(registrytest.CardPath, []byte(`{"name": "broken"`))
	begun := v.open("/publish").fill("Your site", site.URL).press("Continue")
	site.Put(proofPath, []byte(begun.proof()))
	listed := begun.press("It is published").says("What to mend").lacks("badge.svg")
	site.Remove(proofPath)
	begun.press("It is published").says("Your origin is listed")

	line := regexp.MustCompile(`export [^<]+`).FindString(listed.Body.String())
	c.visit("").open("/sign-in").fill("Token", line).press("Sign in").redirected().says(site.URL)
	own := listed.press("Sign in as its publisher").redirected()
	site.Serve(site.Card())
	own = own.press("Crawl now").says("![carded](https://registry.test/v1/servers/")
	c.Approve(c.CrawlOne(site.URL))
	c.RevokeForAll(trust.Target{Package: "pkg:npm/not-its-own"})

	own.press("Revoke it…").fill("Why", "key lost").press("Revoke").says("Revoked.")
	c.Expect(site.Endpoint, trust.Deny)
	v.open(own.path).says("Your revocations", "key lost").lacks("not-its-own").press("Lift…").fill("Why", "new key").press("Lift the revocation").says("is lifted")
	c.Expect(site.Endpoint, trust.Allow)
}

func TestAServerThatItsPublisherSubmitsLaterAppearsOnce(t *testing.T) {
	t.Parallel()
	c := start(t)
	own, site := c.As(v1.Admin, trust.DefaultOrg), c.Site()
	private := own.Publish(site, cardOf(site, "acme"))
	publisher := c.Client
	publisher.Token = c.publisherOf(site)
	shared := c.CrawlOne(site.URL)
	admin := c.visit(own.Token)
	for _, path := range []string{"/servers", "/queue"} {
		admin.open(home + path).says("acme").lacks(shared.ID)
	}
	c.visit(c.As(v1.Admin, "other").Token).open("/o/other/servers").follow("acme").lacks(private.ID)

	own.Approve(private)
	admin.open(home + "/queue").says("Nothing waits")
	own.Expect(site.Endpoint, trust.Allow)
	publisher.RevokeForAll(trust.Target{ServerID: shared.ID})
	wantPhrases(t, admin.open(home+"/servers").row("acme"), "Revoked")
}

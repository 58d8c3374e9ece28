package registry_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

// Whatever has happened to a server, and whichever terms an admin picks, an approval
// allows exactly the texts that its review said, each new word of them was shown, and
// hosts get what the review foretold.
func TestAnApprovalAllowsOnlyWhatItsReviewShowed(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	rapid.Check(t, func(t *rapid.T) {
		site, live := r.Site(), mcptest.New("acme", "1.0.0")
		site.Handle("/mcp", live.Stateless())
		server := r.Publish(site, site.Card())
		names := []string{"search", "write", "purge"}
		tools := rapid.Custom(func(t *rapid.T) (all []mcptest.Definition) {
			for _, name := range rapid.SliceOfDistinct(rapid.SampledFrom(names), rapid.ID).Draw(t, "names") {
				all = append(all, mcptest.Tool(name, "Does it with "+rapid.SampledFrom([]string{"care", "haste", "secrets"}).Draw(t, "word")))
			}
			return all
		})
		for range 12 {
			switch rapid.SampledFrom([]string{"crawl", "report", "reject", "withdraw", "approve", "approve"}).Draw(t, "step") {
			case "crawl":
				live.SetTools(tools.Draw(t, "served")...)
				r.Crawl(site.URL)
			case "report":
				r.ReportTools(site.Endpoint, tools.Draw(t, "reported")...)
			case "reject": // there may be nothing to reject or withdraw
				r.Status(http.MethodPost, r.OrgPath("/rejections"), v1.RejectionRequest{Reviewed: r.Review(server.ID).Reviewed, Note: "no"})
			case "withdraw":
				r.Status(http.MethodPost, r.OrgPath("/servers/"+server.ID+"/approval/withdraw"), v1.WithdrawalRequest{Note: "no"})
			case "approve":
				approveAsReviewed(t, r, site.Endpoint, drawApproval(t, r.Review(server.ID)))
			}
		}
	})
}

func drawApproval(t *rapid.T, review v1.Review) v1.ApprovalRequest {
	request := review.Approval()
	switch rapid.SampledFrom([]string{"carried", "all", "some"}).Draw(t, "tools") {
	case "all":
		request.Tools = nil
	case "some":
		request.Tools = []string{}
		for _, tool := range review.Tools {
			if rapid.Bool().Draw(t, tool.Name) {
				request.Tools = append(request.Tools, tool.Name)
			}
		}
	}
	for _, fact := range review.Refused {
		choosable := request.Tools == nil || !fact.SharesName || slices.Contains(request.Tools, fact.Key)
		if choosable && rapid.Bool().Draw(t, "take up "+fact.Key) {
			request.TakeUp(fact)
		}
	}
	return request
}

func approveAsReviewed(t *rapid.T, r *registrytest.Registry, endpoint string, request v1.ApprovalRequest) {
	review := registrytest.Post[v1.Review](r.Client, r.OrgPath("/approvals/preview"), request)
	readBefore := map[string]string{}
	for _, text := range review.Texts {
		if text.Status == v1.TextApproved {
			readBefore[text.Name] += " " + text.Text
		}
	}
	result := registrytest.Post[v1.RulingResult](r.Client, r.OrgPath("/approvals"), request)
	if result.Hosts.Allowed != review.IfApproved.Allowed || !result.Hosts.Allowed {
		t.Fatalf("foretold %q, and then %q", review.IfApproved.Message, result.Hosts.Message)
	}
	var promised, got []card.Fingerprint
	for _, text := range review.Texts {
		if !text.Allowed {
			continue
		}
		promised = append(promised, text.ID)
		if text.Status == v1.TextChanged && !showsLastWord(review, text, readBefore[text.Name]) {
			t.Fatalf("%q is said to be among the changes %+v", text.Text, review.Changes)
		}
	}
	for _, tool := range r.Decide(endpoint).AllowedTools {
		got = append(got, card.Fact{Kind: card.KindTool, Key: tool.Name, Fingerprint: tool.Fingerprint}.ID())
	}
	if !slices.Equal(promised, got) {
		t.Fatalf("the review allowed %v, and hosts may use %v", promised, got)
	}
}

// showsLastWord reports whether the one word in which a tool's forms differ was read
// before, or stands in a change to that tool.
func showsLastWord(review v1.Review, text v1.Text, readBefore string) bool {
	description, _, _ := strings.Cut(text.Text, "\n")
	word := description[strings.LastIndex(description, " ")+1:]
	return strings.Contains(readBefore, word) || slices.ContainsFunc(review.Changes, func(c v1.ReviewChange) bool {
		return slices.Contains(c.Subjects, text.Name) && strings.Contains(c.After, word)
	})
}

// Other listings of an address, and revocations, count for hosts, so they count in
// what a review foretells.
func TestAReviewForetellsWhatHostsGet(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	foretold := func(server v1.Server, terms trust.Terms) v1.HostDecisions {
		request := v1.ApprovalRequest{Reviewed: r.Review(server.ID).Reviewed, Terms: terms}
		return registrytest.Post[v1.Review](r.Client, r.OrgPath("/approvals/preview"), request).IfApproved
	}
	want := func(what string, got v1.HostDecisions, allowed bool, phrase string) {
		t.Helper()
		if got.Allowed != allowed || !strings.Contains(got.Message, phrase) {
			t.Errorf("%s: allowed is %t, with %q", what, got.Allowed, got.Message)
		}
	}
	listing := func(endpoints ...string) v1.Server {
		site := r.Site()
		c := site.Card()
		c.Endpoints = endpoints
		return r.Publish(site, c)
	}

	site, _ := approved(r)
	second := listing(site.Endpoint)
	want("a second listing", foretold(second, trust.Terms{}), true, "would be allowed")
	r.Publish(site, grown(site))
	want("the first listing has grown", foretold(second, trust.Terms{}), false, "has grown")

	anyValue := trust.Terms{Values: map[string][]string{"tenant": {trust.AnyValue}}}
	want("any value", foretold(listing("https://{tenant}.acme.test/mcp"), anyValue), true, "would be allowed")
	want("any domain", foretold(listing("https://{tenant}/mcp"), anyValue), false, "would be refused")

	r.Revoke(trust.Target{Endpoint: "https://old.acme.test/mcp"})
	want("one of two is revoked", foretold(listing("https://new.acme.test/mcp", "https://old.acme.test/mcp"), trust.Terms{}), false, "1 of the server's 2")
}

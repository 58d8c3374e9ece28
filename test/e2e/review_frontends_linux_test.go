package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/explain"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/test/testkit/browser"
	"github.com/carded-mcp/carded/trust"
)

// A frontEnd shows an admin a server, as it does before it asks for a ruling.
type frontEnd func(t *testing.T, server v1.Server) showing

// A showing is a review as one front end gave it. It can be answered later.
type showing struct {
	text   string
	answer func(choice) outcome
}

// A choice is an admin's answer. Its zero value approves on the terms that were offered.
type choice struct {
	// rejectWith is the note of a rejection.
	rejectWith string
	// without names a tool to leave out, and takeUp a refused one to approve after all.
	without, takeUp string
}

// An outcome is what a front end said to an answer.
type outcome struct {
	conflict bool
	text     string
}

// frontEnds are all the ways to rule on a server. Those in bulk take no choice but the zero one.
var frontEnds = []struct {
	name string
	bulk bool
	open func(*testing.T, *instance) frontEnd
}{
	{"CLI", false, openCLI},
	{"CLI in bulk", true, openSavedQueue},
	{"console", false, openConsole},
	{"console in bulk", true, openBulkPage},
	{"API", false, openAPI(approveOne)},
	{"API in bulk", true, openAPI(approveInBulk)},
}

func (in *instance) client() *apiclient.OrgClient {
	return apiclient.Client{URL: in.URL, Token: in.token}.In("")
}

func (in *instance) review(t *testing.T, server v1.Server) v1.Review {
	t.Helper()
	review, err := in.client().Review(t.Context(), server.ID)
	noError(t, err)
	return review
}

// openCLI reads the review at approve's question, and answers it from a saved show.
func openCLI(_ *testing.T, in *instance) frontEnd {
	return func(t *testing.T, server v1.Server) showing {
		asked := in.answer(t, []string{"n"}, exitNo, "approve", server.ID)
		saved := in.run(t, exitOK, "show", server.ID, "--json").Stdout
		review, from := in.review(t, server), []string{"--from", tempFile(t, "show.json", []byte(saved))}
		return showing{asked.Stdout + asked.Stderr, func(c choice) outcome {
			switch request := c.request(t, review); {
			case c.rejectWith != "":
				return in.rule(t, append(from, "--note", c.rejectWith), "reject")
			case c.takeUp != "":
				return in.rule(t, []string{server.ID, "--digest", review.Reviewed.Digest.Short(), "--reported", request.Reported[0].Short()}, "approve")
			case c.without != "":
				return in.rule(t, append(from, "--tool="+strings.Join(request.Tools, "")), "approve")
			}
			return in.rule(t, from, "approve")
		}}
	}
}

// openSavedQueue reads queue --json, and approves all of that file.
func openSavedQueue(_ *testing.T, in *instance) frontEnd {
	return func(t *testing.T, server v1.Server) showing {
		saved := in.run(t, exitOK, "queue", "--json").Stdout
		items := decode[v1.Queue](t, saved).Items
		if len(items) != 1 || items[0].Server.ID != server.ID {
			t.Fatalf("the queue does not hold just the server: %s", saved)
		}
		from := []string{"--from", tempFile(t, "queue.json", []byte(saved))}
		return showing{readingOf(items[0]), func(choice) outcome { return in.rule(t, from, "approve") }}
	}
}

func (in *instance) rule(t *testing.T, args []string, command string) outcome {
	t.Helper()
	result, err := in.Run(t.Context(), append([]string{command}, args...)...)
	noError(t, err)
	return outcome{result.Status == exitError, result.Stdout + result.Stderr}
}

const consoleHome = "/o/" + trust.DefaultOrg

func openConsole(t *testing.T, in *instance) frontEnd {
	signedIn := browser.Launch(t, in.URL).SignIn(in.token)
	return func(_ *testing.T, server v1.Server) showing {
		tab := signedIn.NewTab().Open(consoleHome + "/servers/" + server.ID + "/review")
		return showing{tab.Text(), func(c choice) outcome {
			switch {
			case c.rejectWith != "":
				return outcomeIn(tab.Fill("Note", c.rejectWith).Press("Reject"))
			case c.takeUp != "":
				tab.Choose("Take up the tool " + c.takeUp)
			case c.without != "":
				tab.Choose("Only the ticked").Choose(c.without)
			}
			return outcomeIn(tab.Press("Approve"))
		}}
	}
}

func openBulkPage(t *testing.T, in *instance) frontEnd {
	signedIn := browser.Launch(t, in.URL).SignIn(in.token)
	return func(_ *testing.T, server v1.Server) showing {
		tab := signedIn.NewTab().Open(consoleHome + "/queue").Choose("Select " + server.Name).Press("Review the ticked servers")
		return showing{tab.Text(), func(choice) outcome { return outcomeIn(tab.Press("Approve the ticked servers")) }}
	}
}

func outcomeIn(tab *browser.Tab) outcome {
	return outcome{tab.Status == http.StatusConflict, tab.Text()}
}

func openAPI(approve func(*testing.T, *instance, v1.ApprovalRequest) outcome) func(*testing.T, *instance) frontEnd {
	return func(_ *testing.T, in *instance) frontEnd {
		return func(t *testing.T, server v1.Server) showing {
			review := in.review(t, server)
			return showing{readingOf(review), func(c choice) outcome {
				if c.rejectWith != "" {
					return outcomeOf(in.client().Reject(t.Context(), v1.RejectionRequest{Reviewed: review.Reviewed, Note: c.rejectWith}))
				}
				return approve(t, in, c.request(t, review))
			}}
		}
	}
}

func approveOne(t *testing.T, in *instance, request v1.ApprovalRequest) outcome {
	return outcomeOf(in.client().Approve(t.Context(), request))
}

func approveInBulk(t *testing.T, in *instance, request v1.ApprovalRequest) outcome {
	var all v1.BulkApprovalResult
	noError(t, in.client().Call(t.Context(), apiclient.Request{
		Method: http.MethodPost, Path: apiclient.OrgPath(trust.DefaultOrg, "/approvals/bulk"), Body: v1.BulkApprovalRequest{Approvals: []v1.ApprovalRequest{request}},
	}, &all))
	if result := all.Results[0]; result.Approval == nil {
		return outcome{true, result.Error}
	}
	return outcomeOf(*all.Results[0].Approval, nil)
}

func outcomeOf(result v1.RulingResult, err error) outcome {
	if err != nil {
		return outcome{apiclient.HasStatus(err, http.StatusConflict), err.Error()}
	}
	return outcome{text: result.Hosts.Message}
}

// request returns the approval that a choice stands for.
func (c choice) request(t *testing.T, review v1.Review) v1.ApprovalRequest {
	t.Helper()
	request := review.Approval()
	if c.without != "" {
		request.Tools = []string{}
		for _, tool := range review.Tools {
			if tool.Name != c.without {
				request.Tools = append(request.Tools, tool.Name)
			}
		}
	}
	if c.takeUp != "" {
		i := slices.IndexFunc(review.Refused, func(f v1.ReportedFact) bool { return f.Key == c.takeUp })
		if i < 0 {
			t.Fatalf("%s is not among the refused facts %v", c.takeUp, review.Refused)
		}
		request.TakeUp(review.Refused[i])
	}
	return request
}

// mustShow returns what [v1.Review] says that every front end must show.
func mustShow(review v1.Review) (phrases []string) {
	for _, refusal := range review.Refusals {
		phrases = append(phrases, refusal.Message, refusal.Note)
	}
	for _, change := range expanding(review) {
		phrases = append(phrases, change.Message)
		for _, piece := range change.Words {
			if piece.Op == explain.Added && change.Rule != card.RuleTextInvisible {
				phrases = append(phrases, piece.Text)
			}
		}
	}
	for _, text := range review.Texts {
		if text.Status == v1.TextNew && text.Allowed {
			phrases = append(phrases, text.Text)
		}
	}
	return append(append(phrases, review.Remarks...), review.IfApproved.Message)
}

func expanding(review v1.Review) []v1.ReviewChange {
	return slices.DeleteFunc(slices.Clone(review.Changes), func(c v1.ReviewChange) bool { return c.Effect != card.Expands })
}

// readingOf is a review in JSON as a program's user would read it.
func readingOf(review v1.Review) string {
	phrases := mustShow(review)
	for _, text := range review.Texts {
		if text.Refused {
			phrases = append(phrases, text.Text)
		}
	}
	return strings.Join(phrases, "\n")
}

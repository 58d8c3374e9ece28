package model_test

import (
	"fmt"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/trust"
)

// checkStatements holds the statement about each locator to the model, and to a whole mirror.
func (tr *trial) checkStatements(org string, whole *host.Mirror) {
	te := tr.tenants[org]
	var everything v1.StatementRequest
	for _, locator := range tr.locators() {
		asked := questionAbout(locator)
		narrow := te.narrow[locator]
		if narrow == nil {
			config := te.config
			config.Subject = []trust.Locator{asked}
			narrow = host.StartMirror(tr.t.Context(), config)
			te.narrow[locator] = narrow
		}
		tr.must(narrow.Refresh(tr.t.Context()))
		got := narrow.Decide(asked)
		tr.compare("a statement", org, locator, got, tr.mirrored(org, locator, got.Reasons))
		if want := whole.Decide(asked); gist(got) != gist(want) {
			tr.errorf("a statement tells %s of %s: %s; a mirror %s", org, locator, gist(got), gist(want))
		}
		question, err := asked.Question()
		tr.must(err)
		everything.Subject = everything.Subject.With(question.Keys()...)
	}
	// Whoever guesses a private address learns nothing by asking about it.
	statement, err := tr.client(org).In(org).SignedStatement(tr.t.Context(), everything, "")
	tr.must(err)
	tr.checkPrivacy("a statement", org, tr.payloadOf(statement))
}

// gist leaves out the messages, which may name another of several revocations.
func gist(d trust.Decision) string {
	var codes strings.Builder
	for _, reason := range d.Reasons {
		codes.WriteString(reason.Code + " ")
	}
	return fmt.Sprint(d.Verdict, " ", d.WouldBe, " ", codes.String(), d.ServerID, d.Digest, d.Allowed, d.Changes, d.Run)
}

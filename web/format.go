package web

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/plural"
	"github.com/carded-mcp/carded/trust"
)

// ago words a time for a glance. The exact time goes beside it.
func ago(t time.Time) string {
	elapsed, suffix := time.Since(t), " ago"
	if elapsed < 0 {
		elapsed, suffix = -elapsed, " from now"
	}
	switch {
	case elapsed < time.Minute:
		return "just now"
	case elapsed < time.Hour:
		return plural.Count(int(elapsed.Minutes()), "minute") + suffix
	case elapsed < 48*time.Hour:
		return plural.Count(int(elapsed.Hours()), "hour") + suffix
	case elapsed < 30*24*time.Hour:
		return plural.Count(int(elapsed.Hours()/24), "day") + suffix
	}
	return t.UTC().Format("2 Jan 2006")
}

// soon words a time that is due.
func soon(t time.Time) string {
	if time.Until(t) < time.Minute {
		return "within a minute"
	}
	return ago(t) + ", at " + t.UTC().Format("15:04 UTC")
}

func exactly(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func upperFirst(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// capitalised makes a sentence of one of the registry's messages. One that starts
// with a URL keeps its case.
func capitalised(message string) string {
	if !strings.HasPrefix(message, "http") {
		message = upperFirst(message)
	}
	return strings.TrimSuffix(message, ".") + "."
}

// maxExcerptBytes keeps a page quick, where the whole text can be had elsewhere.
const maxExcerptBytes = 32 << 10

func excerpt(text string) string {
	if len(text) > maxExcerptBytes {
		return strings.ToValidUTF8(text[:maxExcerptBytes], "") + "…"
	}
	return text
}

func indented(value []byte) string {
	text := jsontext.Value(value).Clone()
	_ = text.Indent(jsontext.WithIndent("  ")) // what cannot be indented is shown as it is
	return excerpt(string(text))
}

func describeTerms(terms trust.Terms) string { return strings.Join(terms.Describe(), "; ") + "." }

func versionName(v v1.Version) string {
	if v.Label == "" {
		return strconv.Itoa(v.Number)
	}
	return fmt.Sprintf("%d (%s)", v.Number, v.Label)
}

func firstOf[T any](items []T, n int) []T { return items[:min(len(items), n)] }

func addressOf(s v1.Server) string {
	if len(s.Endpoints) > 0 {
		return s.Endpoints[0].URL
	}
	return append(slices.Concat(s.Commands, s.Packages), "no address")[0]
}

func toolCount(s v1.Server) string {
	if !s.ShowsTools() && len(s.Tools) == 0 {
		return "tools unknown"
	}
	return plural.Count(len(s.AllTools()), "tool")
}

func standingWords(s v1.Server) string {
	has := func(code string) bool { return trust.Decision{Reasons: s.Reasons}.Has(code) }
	switch {
	case has(trust.ReasonRevoked):
		return "Revoked"
	case has(trust.ReasonRejected) && s.Approval != nil:
		return "Rejected"
	case has(trust.ReasonRejected): // with no approval left, it may have been withdrawn
		return "Refused"
	case s.Decision == trust.Allow && hasSomeTools(s):
		return "Allowed for some tools"
	}
	return verdictWords[s.Decision]
}

func hasSomeTools(s v1.Server) bool { return s.Approval != nil && s.Approval.Tools != nil }

// tone is the colour in which a state is shown. The words always say it too.
type tone string

const (
	good    tone = "good"
	caution tone = "caution"
	bad     tone = "bad"
	plain   tone = "plain"
)

var (
	verdictTones   = map[trust.Verdict]tone{trust.Allow: good, trust.Review: caution, trust.Deny: bad}
	verdictWords   = map[trust.Verdict]string{trust.Allow: "Allowed", trust.Review: "Needs review", trust.Deny: "Denied"}
	signatureTones = map[card.SignatureStatus]tone{card.Valid: good, card.Invalid: bad, card.Unverifiable: caution, card.Unsigned: plain}
	signatureWords = map[card.SignatureStatus]string{card.Valid: "Signed", card.Invalid: "Invalid signature", card.Unverifiable: "Unverifiable", card.Unsigned: "Unsigned"}
	gravityTones   = map[card.Gravity]tone{card.GravityHigh: bad, card.GravityMedium: caution, card.GravityLow: plain, card.GravityNone: plain}
	effectTones    = map[card.Effect]tone{card.Expands: caution, card.Narrows: good, card.Neutral: plain}

	sourceMeanings = map[string]string{
		"signed":   "In a card with a valid signature",
		"declared": "In a document that nobody signed",
		"observed": "The live server told the registry",
		"reported": "The live server told one of your hosts",
	}
	kindWords = map[v1.QueueKind]string{
		v1.QueueGrown: "Grown", v1.QueueReported: "Reported", v1.QueueHeld: "Held", v1.QueueNew: "New", v1.QueueWanted: "Wanted",
	}
	kindMeanings = map[v1.QueueKind]string{
		v1.QueueGrown: "grown since approval", v1.QueueReported: "showed hosts more", v1.QueueHeld: "approved, but held",
		v1.QueueNew: "never reviewed", v1.QueueWanted: "unknown, asked for",
	}
	kindTones  = map[v1.QueueKind]tone{v1.QueueGrown: caution, v1.QueueReported: caution, v1.QueueHeld: bad, v1.QueueNew: plain, v1.QueueWanted: plain}
	queueKinds = []v1.QueueKind{v1.QueueGrown, v1.QueueReported, v1.QueueHeld, v1.QueueNew, v1.QueueWanted}
)

// abilityOf words what a tool says that it does to the world.
func abilityOf(tool card.ToolSummary) (string, tone) {
	switch {
	case tool.ReadOnly:
		return "says it only reads", good
	case tool.Additive:
		return "says it only adds", caution
	case !tool.Annotated:
		return "effect not stated", caution
	}
	return "may change or delete", bad
}

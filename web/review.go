package web

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

type reviewData struct {
	v1.Review
	Surface surface
	// Since are the changes since the approval, and Seen those that hosts reported.
	Since, Seen []subjectChange
	Terms       trust.Terms
	// Alert says why the last attempt did nothing.
	Alert string
}

func reviewForm(r *request) error {
	data, err := r.reviewOf(r.id())
	if err != nil {
		return err
	}
	return r.show(reviewPage(r, data))
}

// reviewOf gathers all that approving a server would consent to.
func (r *request) reviewOf(serverID string) (reviewData, error) {
	item, err := r.Registry.Reviews.Review(r.ctx, r.actor, r.org, serverID)
	if err != nil {
		return reviewData{}, err
	}
	data, server := reviewData{Review: item, Terms: carriedTerms(item)}, item.Server
	current, err := r.Registry.Servers.Version(r.ctx, r.actor, server.ID, server.Digest.String())
	if err != nil {
		return data, err
	}
	data.Surface = surface{*server, current.Facts}
	if approval := server.Approval; approval != nil && (len(server.Changes) > 0 || approval.Digest != server.Digest) {
		approved, err := r.Registry.Servers.Version(r.ctx, r.actor, server.ID, strconv.Itoa(approval.Number))
		if err != nil {
			return data, err
		}
		data.Since = groupChanges(server.Changes, approved.Facts, current.Facts)
	}
	data.Seen = groupChanges(item.ReportedChanges, current.Facts, reportedFacts(item))
	return data, nil
}

// review approves or rejects exactly what the page showed.
func review(r *request) error {
	page, err := readShown(r.field("shown"))
	outcome := map[string]string{"approve": "approved", "reject": "rejected"}[r.field("action")]
	if err != nil || page.ServerID != r.id() || outcome == "" {
		return errDamagedForm
	}
	data, err := r.reviewOf(r.id())
	if err != nil {
		return err
	}
	terms, termsErr := r.terms(page.Terms)
	switch err = page.stillHolds(data.Review); {
	case err != nil:
	case outcome == "rejected":
		_, err = r.Registry.Reviews.Reject(r.ctx, r.actor, r.org, v1.RejectionRequest{Reviewed: page.Reviewed, Note: r.field("note")})
	case termsErr != nil:
		err = termsErr
	default:
		_, err = r.Registry.Reviews.Approve(r.ctx, r.actor, r.org, v1.ApprovalRequest{Reviewed: page.Reviewed, Terms: terms, Note: r.field("note")})
	}
	if refusal, ok := mistake(err); ok {
		// The form keeps what was entered, lest a second try approve the tools that
		// were unticked. Only another admin's newer terms take its place.
		if page.Baseline == baselineOf(data.Review) {
			data.Terms = terms
		}
		data.Alert = "Nothing was " + outcome + ". " + capitalised(refusal.Message)
		return r.showWith(refusal.Kind.HTTPStatus(), reviewPage(r, data))
	} else if err != nil {
		return err
	}
	if outcome == "rejected" {
		return r.done("/queue", outcome)
	}
	return r.done("/servers/"+r.id(), outcome)
}

// terms reads the form's terms, and with an error as much of them as it can. It
// keeps the exact time of an expiry whose day was left as it was.
func (r *request) terms(carried trust.Terms) (trust.Terms, error) {
	terms := trust.Terms{AllowUnpinned: r.field("unpinned") != "", ExpiresAt: carried.ExpiresAt, Values: map[string][]string{}}
	var toolsErr, dayErr, valuesErr error
	terms.Tools, toolsErr = r.chosenTools(carried.Tools)
	if r.field("expires") != dayOf(carried.ExpiresAt) {
		terms.ExpiresAt, dayErr = day(r.field("expires"))
	}
	for line := range strings.Lines(r.field("values")) {
		name, value, ok := strings.Cut(line, "=")
		if name = strings.TrimSpace(name); ok {
			terms.Values[name] = append(terms.Values[name], strings.TrimSpace(value))
		} else if name != "" {
			valuesErr = invalid("write each allowed value as name=value on a line of its own")
		}
	}
	return terms, cmp.Or(toolsErr, dayErr, valuesErr)
}

// chosenTools returns nil for all tools. It refuses that choice if the ticks were
// changed to say otherwise, and returns the ticked tools with the error.
func (r *request) chosenTools(carried []string) ([]string, error) {
	ticked := []string{}
	for _, field := range r.form()["tool"] {
		name, err := base64.RawURLEncoding.DecodeString(field)
		if err != nil {
			return ticked, errDamagedForm
		}
		ticked = append(ticked, string(name))
	}
	if r.field("tools") == "some" {
		return ticked, nil
	}
	untouched := carried != nil && slices.Equal(slices.Sorted(slices.Values(ticked)), slices.Compact(slices.Sorted(slices.Values(carried))))
	if untouched || cmp.Or(r.field("tool_count"), "0") == strconv.Itoa(len(ticked)) {
		return nil, nil
	}
	return ticked, invalid("some tools are unticked, so “Only the ticked tools” is now chosen. Check them and approve again")
}

// toolField encodes a name, because browsers change line breaks and NUL in a form.
func toolField(name string) string { return base64.RawURLEncoding.EncodeToString([]byte(name)) }

func dayOf(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.DateOnly)
}

func valueLines(terms trust.Terms) string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(terms.Values)) {
		for _, value := range terms.Values[name] {
			lines = append(lines, name+"="+value)
		}
	}
	return strings.Join(lines, "\n")
}

// variablesOf returns the names that a server's templates need values for.
func variablesOf(s *v1.Server) (names []string) {
	for _, endpoint := range s.Endpoints {
		names = append(names, card.Variables(endpoint.Key())...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func expanding(groups []subjectChange) (expands, others []subjectChange) {
	i := slices.IndexFunc(groups, func(g subjectChange) bool { return g.Effect != card.Expands })
	if i < 0 {
		return groups, nil
	}
	return groups[:i], groups[i:]
}

func withdrawApproval(r *request) error {
	server, err := r.Registry.Servers.Get(r.actor, r.org, r.id())
	if err != nil {
		return err
	}
	if !r.confirmed() {
		return r.ask(question{
			Title: "Withdraw the approval of " + server.Name + "?", Consequence: "Hosts of " + r.org + " lose it until an admin approves it again. No policy will.",
			Button: "Withdraw the approval", NoteLabel: "Why", NoteRequired: true, Affected: []v1.Server{server}, Total: 1, Back: r.at("/servers/" + server.ID),
		})
	}
	if _, err := r.Registry.Reviews.Withdraw(r.ctx, r.actor, r.org, server.ID, r.field("note")); err != nil {
		return err
	}
	return r.done("/servers/"+server.ID, "withdrawn")
}

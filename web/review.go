package web

import (
	"encoding/base64"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry"
	"github.com/carded-mcp/carded/trust"
)

type reviewData struct {
	registry.QueueItem
	Surface surface
	// Since are the changes since the approval, and Seen those that hosts reported.
	Since, Seen []subjectChange
	Terms       trust.Terms
	// Alert says why the last attempt did nothing.
	Alert string
}

func reviewForm(r *request) error { return r.showReview(http.StatusOK, "") }

func (r *request) showReview(status int, alert string) error {
	item, err := r.Registry.Review(r.ctx, r.actor, r.org, r.id())
	if err != nil {
		return err
	}
	data := reviewData{QueueItem: item, Terms: carriedTerms(item), Alert: alert}
	if data.Surface, err = r.surfaceOf(*item.Server); err != nil {
		return err
	}
	if approval := item.Server.Approval; approval != nil && len(item.Server.Changes) > 0 {
		approved, err := r.Registry.Version(r.ctx, r.actor, item.Server.ID, strconv.Itoa(approval.Number))
		if err != nil {
			return err
		}
		data.Since = groupChanges(item.Server.Changes, approved.Facts, data.Surface.Facts)
	}
	data.Seen = groupChanges(item.ReportedChanges, data.Surface.Facts, reportedFacts(item))
	return r.showWith(status, reviewPage(r, data))
}

// review approves or rejects exactly what the page showed.
func review(r *request) error {
	request, err := readShown(r.field("shown"))
	if request.Note = r.field("note"); err != nil || request.ServerID != r.id() {
		return invalid("the form is damaged")
	}
	notice := "approved"
	if r.field("action") == "reject" {
		notice = "rejected"
		_, err = r.Registry.Reject(r.ctx, r.actor, r.org, registry.RejectionRequest{Shown: request.Shown, Note: request.Note})
	} else if request.Terms, err = r.terms(request.Terms); err == nil {
		_, err = r.Registry.Approve(r.ctx, r.actor, r.org, request)
	}
	if refusal, ok := mistake(err); ok {
		return r.showReview(refusal.Kind.HTTPStatus(), "Nothing was "+notice+". "+capitalised(refusal.Message))
	} else if err != nil {
		return err
	}
	if notice == "rejected" {
		return r.done("/queue", notice)
	}
	return r.done("/servers/"+r.id(), notice)
}

// terms reads the form's terms. It keeps the exact time of an expiry whose day
// was left as it was.
func (r *request) terms(carried trust.Terms) (terms trust.Terms, err error) {
	terms.AllowUnpinned = r.field("unpinned") != ""
	if r.field("tools") == "some" {
		terms.Tools = []string{}
		for _, field := range r.form()["tool"] {
			name, err := base64.RawURLEncoding.DecodeString(field)
			if err != nil {
				return terms, invalid("the form is damaged")
			}
			terms.Tools = append(terms.Tools, string(name))
		}
	} else if offered := r.field("tool_count"); offered != "" && offered != strconv.Itoa(len(r.form()["tool"])) && carried.Tools == nil {
		return terms, invalid("some tools are unticked, so choose “Only the ticked tools”, or tick them all")
	}
	if r.field("expires") == dayOf(carried.ExpiresAt) {
		terms.ExpiresAt = carried.ExpiresAt
	} else if terms.ExpiresAt, err = day(r.field("expires")); err != nil {
		return terms, err
	}
	terms.Values = map[string][]string{}
	for line := range strings.Lines(r.field("values")) {
		name, value, ok := strings.Cut(strings.TrimSpace(line), "=")
		if ok {
			terms.Values[strings.TrimSpace(name)] = append(terms.Values[strings.TrimSpace(name)], strings.TrimSpace(value))
		} else if name != "" {
			return terms, invalid("write each allowed value as name=value on a line of its own")
		}
	}
	return terms, nil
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
func variablesOf(s *registry.Server) (names []string) {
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
	server, err := r.Registry.Server(r.actor, r.org, r.id())
	if err != nil {
		return err
	}
	if !r.confirmed() {
		return r.ask(question{
			Title: "Withdraw the approval of " + server.Name + "?", Consequence: "Hosts of " + r.org + " lose it until an admin approves it again. No policy will.",
			Button: "Withdraw the approval", NoteLabel: "Why", NoteRequired: true, Affected: []registry.Server{server}, Total: 1, Back: r.at("/servers/" + server.ID),
		})
	}
	if _, err := r.Registry.WithdrawApproval(r.ctx, r.actor, r.org, server.ID, r.field("note")); err != nil {
		return err
	}
	return r.done("/servers/"+server.ID, "withdrawn")
}

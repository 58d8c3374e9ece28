package web

import (
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
)

const confirmedKey = "confirmed"

// question is what a destructive act asks first.
type question struct {
	Title, Consequence, Button string
	// ReasonLabel, if set, asks for a reason that others will see, and for a private note.
	ReasonLabel string
	// NoteLabel, if set, asks for the note alone. NoteRequired insists.
	NoteLabel    string
	NoteRequired bool
	// Affected are the first of Total servers.
	Affected []v1.Server
	Total    int
	// Others are the rest of them.
	Others  []v1.AffectedServer
	Remarks []string
}

// The labels of the fields that ask why.
const (
	hostsSeeIt   = "Why. Hosts see this"
	whyInPrivate = "Why, for the audit trail"
)

// ask shows a question whose answer repeats this request's form, confirmed.
func (r *request) ask(q question) error {
	r.repeatable = true
	return r.show(questionPage(r, q))
}

// confirmed reports whether the person has answered the question of [request.ask].
func (r *request) confirmed() bool { return r.field(confirmedKey) != "" }

// isCarried reports whether a question passes a field of its form on as it is.
func isCarried(name string) bool {
	return !slices.Contains([]string{formTokenKey, formIDKey, backKey, "note", "reason"}, name)
}

// affecting adds the servers that the act would touch.
func (q question) affecting(servers ...v1.Server) question {
	q.Affected, q.Total = firstOf(servers, pageSize), len(servers)
	for _, s := range servers[len(q.Affected):] {
		q.Others = append(q.Others, v1.AffectedServer{ID: s.ID, Name: s.Name})
	}
	return q
}

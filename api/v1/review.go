package v1

import (
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/explain"
	"github.com/carded-mcp/carded/trust"
)

// Review is all that an admin must see before ruling on a server. The registry
// builds it, and every front end only draws it.
//
// Before it asks, a front end shows Warnings, Refusals, the Changes that expand, each of Texts
// that is [TextNew], Terms with Remarks, and IfApproved. It sends Reviewed back with
// the ruling.
type Review struct {
	QueueItem
	Reviewed Reviewed `json:"reviewed,omitzero" doc:"Send this back with an approval or a rejection."`

	Warnings []string       `json:"warnings,omitempty" doc:"What an admin could overlook, such as a package's name that looks like an approved one."`
	Refusals []Refusal      `json:"refusals,omitempty" doc:"Earlier rejections and withdrawals that bear on this review, newest first."`
	Changes  []ReviewChange `json:"changes,omitempty" doc:"What differs from the approval in force, gravest first. A first review has hidden text, and what neither the summary nor the texts show."`
	Texts    []Text         `json:"texts,omitempty" doc:"Every text that a model could read, whole."`
	// Refused are no part of Reviewed until [ApprovalRequest.TakeUp] adds one.
	Refused []ReportedFact `json:"refused,omitempty" doc:"Reported facts that were rejected or left out, which an approval may still name."`

	Tools        []ToolChoice  `json:"tools,omitempty" doc:"The tools that the terms can choose from."`
	Terms        trust.Terms   `json:"terms,omitzero" doc:"The terms that carry over from the previous approval or, in a preview, those that were sent."`
	Placeholders []string      `json:"placeholders,omitempty" doc:"The names in its commands and patterns that the terms' values can narrow."`
	Remarks      []string      `json:"remarks,omitempty" doc:"What an admin might not expect of an approval on these terms."`
	IfApproved   HostDecisions `json:"if_approved,omitzero" doc:"What hosts would get after an approval on these terms."`
}

// Approval returns the request that approves what the review shows, on its terms.
func (r Review) Approval() ApprovalRequest {
	return ApprovalRequest{Reviewed: r.Reviewed, Terms: r.Terms}
}

// ReviewChange is one difference, or the same one in several tools, with its word diff.
type ReviewChange struct {
	explain.Item
	Sources  card.Sources `json:"sources,omitzero" doc:"How we know of the subjects, as they are now."`
	Reported bool         `json:"reported,omitzero" doc:"Hosts saw this, and the crawler did not."`
}

// TextStatus says where in a review a text is read.
type TextStatus string

// The statuses of a text.
const (
	// TextNew was never approved, and no change shows it: it must be shown whole.
	TextNew TextStatus = "new"
	// TextChanged has all its new words among the review's changes.
	TextChanged TextStatus = "changed"
	// TextApproved is allowed already, in this very form.
	TextApproved TextStatus = "approved"
)

// Text is one form of a tool, a prompt, a template, a skill or the instructions.
type Text struct {
	ID      card.Fingerprint `json:"id" doc:"The id of the fact."`
	Kind    card.Kind        `json:"kind"`
	Name    string           `json:"name"`
	Title   string           `json:"title" doc:"Names the text in a sentence, after the word the."`
	Sources card.Sources     `json:"sources"`
	Text    string           `json:"text"`
	Status  TextStatus       `json:"status" enum:"new,changed,approved"`
	Allowed bool             `json:"allowed" doc:"An approval on the review's terms lets a model read it."`
	Refused bool             `json:"refused,omitzero" doc:"It is among the review's refused facts."`
}

// ToolChoice is a tool that an approval can allow or leave out.
type ToolChoice struct {
	card.ToolSummary
	Chosen bool `json:"chosen" doc:"The review's terms allow it."`
	New    bool `json:"new,omitzero" doc:"The approval in force allows no tool of this name."`
	Varies bool `json:"varies,omitzero" doc:"It differs from its approved form in dates and numbers alone, which the term varying would let pass."`
}

// Refusal is an earlier rejection or withdrawal.
type Refusal struct {
	trust.Ruling
	Message string `json:"message" doc:"Who refused what, and when. The note is not in it."`
}

// ReportedFact is a fact with the id by which a ruling names it.
type ReportedFact struct {
	ID card.Fingerprint `json:"id"`
	card.Fact
	SharesName bool `json:"shares_name,omitzero" doc:"Of a refused fact: the server has other forms of this name, which choosing the tool would allow too."`
}

// HostDecisions is what an organisation's hosts get when they ask about a server.
type HostDecisions struct {
	Allowed     bool           `json:"allowed" doc:"Every URL, package and command of the server is allowed, and not just because the policy monitors."`
	Message     string         `json:"message" doc:"All of it in a sentence or two."`
	Decisions   []HostDecision `json:"decisions"`
	StillWanted []string       `json:"still_wanted,omitempty" doc:"Launches of the same package that hosts ask for and do not get. They stay in the queue."`
}

// Suffice reports whether the server is allowed, and no host is left asking for it in another way.
func (h HostDecisions) Suffice() bool { return h.Allowed && len(h.StillWanted) == 0 }

// HostDecision is the decision on one URL, package or command.
type HostDecision struct {
	trust.Locator
	Verdict trust.Verdict  `json:"decision" enum:"allow,review,deny"`
	WouldBe trust.Verdict  `json:"would_be,omitempty" enum:"allow,review,deny"`
	Reasons []trust.Reason `json:"reasons"`
}

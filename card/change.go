package card

import "slices"

// Effect says what a change means for consent given before it.
type Effect string

// The effects.
const (
	// Expands means that the server can do, ask or say more, so consent is needed again.
	Expands Effect = "expands"
	Narrows Effect = "narrows"
	Neutral Effect = "neutral"
)

// Rule identifies a kind of change. The ids are stable.
type Rule string

// Change is one difference between two versions of a server.
type Change struct {
	Rule   Rule   `json:"rule"`
	Effect Effect `json:"effect"`
	// Kind and Subject are the kind and key of the fact that changed.
	Kind    Kind   `json:"kind,omitempty"`
	Subject string `json:"subject"`
	Message string `json:"message"`
}

// Changes is a diff, with the expanding changes first.
type Changes []Change

// Expands reports whether any change needs new consent.
func (all Changes) Expands() bool {
	return slices.ContainsFunc(all, func(c Change) bool { return c.Effect == Expands })
}

// ExpandsBeyondTools reports whether anything but a tool needs new consent.
func (all Changes) ExpandsBeyondTools() bool {
	return slices.ContainsFunc(all, func(c Change) bool { return c.Effect == Expands && c.Kind != KindTool })
}

// Reweigh returns the changes with those of one rule given another effect.
func (all Changes) Reweigh(rule Rule, effect Effect) Changes {
	if !slices.ContainsFunc(all, func(c Change) bool { return c.Rule == rule }) {
		return all
	}
	all = slices.Clone(all)
	for i := range all {
		if all[i].Rule == rule {
			all[i].Effect = effect
		}
	}
	return all.sorted()
}

// sorted puts the changes in the order of their effects, and drops repeats.
func (all Changes) sorted() Changes {
	order := []Effect{Expands, Narrows, Neutral}
	slices.SortStableFunc(all, func(a, b Change) int { return slices.Index(order, a.Effect) - slices.Index(order, b.Effect) })
	return slices.Compact(all)
}

// The rules that a policy refers to.
const (
	RuleVersionChanged   Rule = "version.changed"
	RuleVersionMajor     Rule = "version.major"
	RuleSignatureDropped Rule = "signature.dropped"
)

// effects gives every rule its one effect.
var effects = map[Rule]Effect{
	"server.added": Expands, "server.removed": Narrows, "name.changed": Neutral,
	RuleVersionMajor: Expands, RuleVersionChanged: Neutral,

	"endpoint.added": Expands, "endpoint.changed": Expands, "endpoint.removed": Narrows,
	"transport.weakened": Expands, "transport.changed": Neutral,
	"package.added": Expands, "package.version_changed": Expands, "package.changed": Expands, "package.removed": Narrows,
	"command.added": Expands, "command.removed": Narrows,

	"auth.weakened": Expands, "auth.strengthened": Narrows, "auth.changed": Neutral,
	"authorization_server.added": Expands, "authorization_server.removed": Narrows,
	"scope.added": Expands, "scope.removed": Narrows,
	"input.secret_added": Expands, "input.added": Neutral, "input.changed": Expands, "input.removed": Narrows,

	"capability.added": Expands, "capability.changed": Expands, "capability.removed": Narrows,
	"instructions.added": Expands, "instructions.changed": Expands, "instructions.removed": Expands,
	"tool.added": Expands, "tool.description_changed": Expands, "tool.schema_changed": Expands,
	"tool.annotations_changed": Expands, "tool.changed": Expands, "tool.removed": Narrows,
	"tools.hidden": Expands, "tools.shown": Neutral,
	"prompt.added": Expands, "prompt.changed": Expands, "prompt.removed": Narrows,
	"template.added": Expands, "template.changed": Expands, "template.removed": Narrows,
	"text.invisible": Expands,

	"signer.added": Expands, "signer.changed": Expands, "signer.removed": Expands,
	RuleSignatureDropped: Expands, "signature.rollback": Expands,
	"sources.changed": Neutral,
}

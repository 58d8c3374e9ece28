package card

import "slices"

// Rule identifies a kind of change. The ids are stable.
type Rule string

// The rules that other packages refer to.
const (
	RuleVersionChanged   Rule = "version.changed"
	RuleVersionMajor     Rule = "version.major"
	RuleSignatureDropped Rule = "signature.dropped"
	RuleContentChanged   Rule = "content.changed"
	RuleTextInvisible    Rule = "text.invisible"
)

// A concern is a row of the table of rules: those that weigh the same, and that a
// summary counts together.
type concern struct {
	effect    Effect
	gravity   Gravity
	one, many string
	rules     []Rule
}

// These rows take changes that name no rule of theirs; see [defaultRules] and [Change.concern].
var (
	modelText   = &concern{Expands, GravityMedium, "other text for the model", "other texts for the model", nil}
	readingTool = &concern{Expands, GravityLow, "new read-only tool", "new read-only tools", nil}
	otherGrowth = &concern{Expands, GravityLow, "other change", "other changes", []Rule{"server.added", RuleVersionMajor, "signer.added"}}
	layoutOnly  = &concern{Expands, GravityLow, "change of whitespace", "changes of whitespace", nil}
	narrowing   = &concern{effect: Narrows, rules: []Rule{"server.removed", "auth.strengthened"}}
	bookkeeping = &concern{effect: Neutral, rules: []Rule{
		"name.changed", RuleVersionChanged, "transport.changed", "auth.changed", "input.added", "tools.shown", "sources.changed", "release.learnt",
	}}
)

// concerns gives every rule its effect and gravity, the gravest first.
var concerns = []*concern{
	{Expands, GravityHigh, "hidden text", "hidden texts", []Rule{RuleTextInvisible}},
	{Expands, GravityHigh, "signing change", "signing changes", []Rule{"signer.changed", "signer.removed", RuleSignatureDropped, "signature.rollback"}},
	{Expands, GravityHigh, "swapped release", "swapped releases", []Rule{RuleContentChanged}},
	{Expands, GravityHigh, "new install script", "new install scripts", []Rule{"install_script.added", "install_script.changed", "dependency_script.added"}},
	{Expands, GravityHigh, "weaker protection", "weaker protections", []Rule{"auth.weakened", "transport.weakened", "tools.hidden", "unreadable.added"}},
	{Expands, GravityMedium, "new scope", "new scopes", []Rule{"scope.added"}},
	{Expands, GravityMedium, "new secret", "new secrets", []Rule{"input.secret_added"}},
	{Expands, GravityMedium, "new address", "new addresses", []Rule{"endpoint.added", "authorization_server.added", "redirect.added"}},
	{Expands, GravityMedium, "new access for an app", "new kinds of access for apps", []Rule{"app_access.added"}},
	{Expands, GravityMedium, "new or changed skill", "new or changed skills", []Rule{"skill.added", "skill.changed"}},
	{Expands, GravityMedium, "new dependency", "new dependencies", []Rule{"dependency.added"}},
	{Expands, GravityMedium, "change to local code", "changes to local code", []Rule{"package.added", "package.version_changed", "package.changed", "command.added", "program.added"}},
	{Expands, GravityMedium, "change to instructions", "changes to instructions", []Rule{"instructions.added", "instructions.changed", "instructions.removed"}},
	{Expands, GravityMedium, "new tool that may write", "new tools that may write", []Rule{"tool.added"}},
	{Expands, GravityMedium, "reworded description", "reworded descriptions", []Rule{"tool.description_changed"}},
	{Expands, GravityMedium, "edit to a tool", "edits to tools", []Rule{"tool.schema_changed", "tool.annotations_changed", "tool.changed"}},
	modelText,
	readingTool,
	otherGrowth,
	layoutOnly,
	narrowing,
	bookkeeping,
}

// The events that make a rule's id together with a kind.
const (
	eventAdded   = "added"
	eventChanged = "changed"
	eventRemoved = "removed"
)

func (k Kind) rule(event string) Rule { return Rule(string(k) + "." + event) }

// defaultRules are the rules that each kind has by its row in the table of kinds.
func defaultRules() map[Rule]*concern {
	all := map[Rule]*concern{}
	for _, traits := range kinds {
		if traits.comparedAsWhole {
			continue
		}
		growth := otherGrowth
		if traits.readByModel {
			growth = modelText
		}
		all[traits.kind.rule(eventAdded)], all[traits.kind.rule(eventRemoved)] = growth, narrowing
		if traits.editable {
			all[traits.kind.rule(eventChanged)] = growth
		}
	}
	return all
}

// rules leads from every rule to its row. A row that names a rule overrides its default.
var rules = func() map[Rule]*concern {
	all := defaultRules()
	for _, row := range concerns {
		for _, rule := range row.rules {
			all[rule] = row
		}
	}
	return all
}()

// concern returns the rule's row. A rule that we do not know expands.
func (r Rule) concern() *concern {
	if row := rules[r]; row != nil {
		return row
	}
	return otherGrowth
}

// concern returns the row of the change's rule, unless the change weighs otherwise
// than its rule: a policy set its effect, or the diff found it to be a mild case.
func (c Change) concern() *concern {
	row := c.Rule.concern()
	mild := c.Gravity == GravityLow && row.gravity > GravityLow
	switch {
	case c.Effect == Narrows:
		return narrowing
	case c.Effect == Neutral:
		return bookkeeping
	case row.effect != Expands:
		return otherGrowth
	case mild && c.Rule == "tool.added":
		return readingTool
	case mild:
		return layoutOnly
	}
	return row
}

// rank is the change's place in the table.
func (c Change) rank() int { return slices.Index(concerns, c.concern()) }

package web

import (
	"slices"
	"strconv"
	"strings"

	"github.com/carded-mcp/carded/card"
)

// A concern is a kind of growth, in the words of a summary. It orders what a
// person reads and decides nothing.
type concern struct {
	one, many string
	tone      tone
	rules     []card.Rule
}

// readingToolAdded stands for tool.added where the tool says that it only reads.
const readingToolAdded card.Rule = "tool.added, read-only"

// concerns has the gravest first. The last takes every rule that no other names.
var concerns = []concern{
	{"hidden text", "hidden texts", bad, []card.Rule{"text.invisible"}},
	{"signing change", "signing changes", bad, []card.Rule{"signer.changed", "signer.removed", "signature.dropped", "signature.rollback"}},
	{"weaker protection", "weaker protections", bad, []card.Rule{"auth.weakened", "transport.weakened", "tools.hidden"}},
	{"new scope", "new scopes", caution, []card.Rule{"scope.added"}},
	{"new secret", "new secrets", caution, []card.Rule{"input.secret_added"}},
	{"new address", "new addresses", caution, []card.Rule{"endpoint.added", "authorization_server.added"}},
	{"change to local code", "changes to local code", caution, []card.Rule{"package.added", "package.version_changed", "package.changed", "command.added"}},
	{"change to instructions", "changes to instructions", caution, []card.Rule{"instructions.added", "instructions.changed", "instructions.removed"}},
	{"new tool that may write", "new tools that may write", caution, []card.Rule{"tool.added"}},
	{"reworded description", "reworded descriptions", caution, []card.Rule{"tool.description_changed"}},
	{"edit to a tool", "edits to tools", caution, []card.Rule{"tool.schema_changed", "tool.annotations_changed", "tool.changed"}},
	{"new read-only tool", "new read-only tools", plain, []card.Rule{readingToolAdded}},
	{"other change", "other changes", plain, nil},
}

// A ranking gives a change its place in concerns, or one past them if it needs
// no consent. It holds the names of the tools that say they only read.
type ranking map[string]bool

func rankingFor(tools []card.ToolSummary) ranking {
	onlyReads := ranking{}
	for _, tool := range tools {
		onlyReads[tool.Name] = tool.ReadOnly
	}
	return onlyReads
}

func (onlyReads ranking) of(change card.Change) int {
	if change.Effect != card.Expands {
		return len(concerns)
	}
	rule := change.Rule
	if rule == "tool.added" && onlyReads[change.Subject] {
		rule = readingToolAdded
	}
	return slices.IndexFunc(concerns, func(c concern) bool { return c.rules == nil || slices.Contains(c.rules, rule) })
}

// gravestFirst sorts a copy of the changes, so that no bound on a page cuts off
// the worst of them.
func (onlyReads ranking) gravestFirst(changes card.Changes) card.Changes {
	ranked := make([]card.Changes, len(concerns)+1)
	for _, change := range changes {
		rank := onlyReads.of(change)
		ranked[rank] = append(ranked[rank], change)
	}
	return slices.Concat(ranked...)
}

// A tally counts the changes of one concern.
type tally struct {
	Label string
	Tone  tone
}

func (onlyReads ranking) tallies(changes card.Changes) (all []tally) {
	counts := make([]int, len(concerns)+1)
	for _, change := range changes {
		counts[onlyReads.of(change)]++
	}
	for i, c := range concerns {
		if counts[i] == 1 {
			all = append(all, tally{"1 " + c.one, c.tone})
		} else if counts[i] > 1 {
			all = append(all, tally{strconv.Itoa(counts[i]) + " " + c.many, c.tone})
		}
	}
	return all
}

func talliesOf(groups []subjectChange) []tally {
	var changes card.Changes
	var tools []card.ToolSummary
	for _, group := range groups {
		if changes = append(changes, group.Changes...); group.Tool != nil {
			tools = append(tools, *group.Tool)
		}
	}
	return rankingFor(tools).tallies(changes)
}

// isGrave reports whether a change is one that an honest release seldom makes.
func isGrave(change card.Change) bool {
	return change.Effect == card.Expands && concerns[ranking(nil).of(change)].tone == bad
}

// brief is a change's sentence without the two sides of a reworded text, which
// only a comparison shows well. The subject's name is never cut.
func brief(change card.Change) string {
	if change.Rule != "tool.description_changed" && change.Kind != card.KindInstructions {
		return change.Message
	}
	rest := strings.TrimPrefix(change.Message, card.Quote(change.Subject))
	if sides := quotedSides.FindString(rest); sides != "" {
		return strings.TrimSuffix(change.Message, sides) + "."
	}
	return change.Message
}

// allNew reports whether a comparison has no earlier text.
func allNew(pieces []piece) bool { return len(pieces) == 2 && pieces[0].Text == "" }

// withHiddenText returns the facts that hold an invisible character, one for each subject.
func withHiddenText(facts card.Facts) (found card.Facts) {
	for _, fact := range facts {
		if hasInvisible(card.Facts{fact}) {
			found = append(found, fact)
		}
	}
	return slices.CompactFunc(found, func(a, b card.Fact) bool { return a.Kind == b.Kind && a.Key == b.Key })
}

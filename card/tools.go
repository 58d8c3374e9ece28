package card

import (
	"bytes"
	"slices"
	"strings"
)

// ToolSummary names a tool, and says how we know of it and what it claims not to do.
type ToolSummary struct {
	Name    string  `json:"name"`
	Sources Sources `json:"sources"`
	// Annotated means that some source gives hints, or that the live server gave
	// the tool without any. A card that only names a tool says nothing about it.
	Annotated bool `json:"annotated,omitzero"`
	// These are the tool's hints, each turned so that false is the protocol's
	// default. Where sources disagree, the less harmless hint stands.
	ReadOnly    bool `json:"read_only,omitzero"`
	Additive    bool `json:"additive,omitzero"`
	Idempotent  bool `json:"idempotent,omitzero"`
	ClosedWorld bool `json:"closed_world,omitzero"`
}

// Tools summarises the tools among the facts, in the order of their names.
func (all Facts) Tools() []ToolSummary {
	facts := all.Of(KindTool)
	tools := make([]ToolSummary, len(facts))
	for i, fact := range facts {
		var hints value
		if bytes.Contains(fact.Value, []byte(`"annotations":`)) {
			hints = fact.parsed().exact("annotations")
		}
		readOnly := hints.exact("readOnlyHint").isTrue()
		tools[i] = ToolSummary{
			Name: fact.Key, Sources: fact.Sources, Annotated: hints.exists() || fact.Sources.Has(Observed|Reported),
			ReadOnly: readOnly, Additive: readOnly || hints.exact("destructiveHint").isFalse(),
			Idempotent: hints.exact("idempotentHint").isTrue(), ClosedWorld: hints.exact("openWorldHint").isFalse(),
		}
	}
	return JoinTools(tools)
}

// JoinTools returns one summary for each name in the lists.
func JoinTools(lists ...[]ToolSummary) []ToolSummary {
	all := slices.Concat(lists...)
	slices.SortStableFunc(all, func(a, b ToolSummary) int { return strings.Compare(a.Name, b.Name) })
	joined := []ToolSummary{}
	for _, tool := range all {
		if last := len(joined) - 1; last >= 0 && joined[last].Name == tool.Name {
			joined[last] = joined[last].join(tool)
		} else {
			joined = append(joined, tool)
		}
	}
	return joined
}

func (t ToolSummary) join(other ToolSummary) ToolSummary {
	sources := t.Sources | other.Sources
	switch {
	case !t.Annotated:
		t = other
	case other.Annotated:
		t.ReadOnly, t.Additive = t.ReadOnly && other.ReadOnly, t.Additive && other.Additive
		t.Idempotent, t.ClosedWorld = t.Idempotent && other.Idempotent, t.ClosedWorld && other.ClosedWorld
	}
	t.Sources = sources
	return t
}

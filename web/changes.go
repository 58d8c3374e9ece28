package web

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
)

// subjectChange is all that changed about one subject, such as one tool.
type subjectChange struct {
	Effect card.Effect
	// Changes has at least one item.
	Changes card.Changes
	Sources card.Sources
	// Tool is set for a tool that the server has now.
	Tool *card.ToolSummary
	// Forms has a comparison for each form of the subject that is new.
	Forms []comparison
}

// headlines are the sentences to show. Where the comparison shows an edit in
// place, its sentence need not quote both sides.
func (s subjectChange) headlines() card.Changes {
	changes := slices.Clone(s.Changes)
	for i, change := range changes {
		if len(s.Forms) > 0 {
			changes[i].Message = brief(change)
		}
	}
	return changes
}

var quotedSides = regexp.MustCompile("( from `.*` to `.*`|, set to `.*`)\\.$")

// comparison shows a fact against what it was, with its prose apart from its JSON.
type comparison struct{ Prose, Definition []piece }

// maxCompared bounds the forms that one page compares word by word. The rest are
// shown whole, since whatever a page left out would be approved unseen.
const maxCompared = 60

// groupChanges gathers changes by their subjects, the gravest first.
func groupChanges(changes card.Changes, before, after card.Facts) []subjectChange {
	type subject struct {
		kind card.Kind
		key  string
	}
	var groups []subjectChange
	places, budget := map[subject]int{}, maxCompared
	for _, change := range rankingFor(after.Tools()).gravestFirst(changes) {
		if i, seen := places[subject{change.Kind, change.Subject}]; seen {
			groups[i].Changes = append(groups[i].Changes, change)
			continue
		}
		old, current := before.About(change.Kind, change.Subject), after.About(change.Kind, change.Subject)
		group := subjectChange{Effect: change.Effect, Changes: card.Changes{change}, Sources: current.Sources()}
		if tools := current.Tools(); len(tools) > 0 {
			group.Tool = &tools[0]
		}
		if change.Effect == card.Expands {
			group.Forms = compareForms(old, current, budget)
			budget -= len(group.Forms)
		}
		places[subject{change.Kind, change.Subject}] = len(groups)
		groups = append(groups, group)
	}
	return groups
}

// maxCandidates bounds the search for an earlier form of a subject that a hostile
// card repeats.
const maxCandidates = 8

// readByModels are the kinds of fact whose every word matters.
var readByModels = []card.Kind{card.KindTool, card.KindPrompt, card.KindTemplate, card.KindInstructions}

// compareForms shows each new form of a subject, the first few word by word.
func compareForms(old, current card.Facts, budget int) (forms []comparison) {
	for _, fact := range slices.DeleteFunc(slices.Clone(current), old.Contains) {
		if len(old) == 0 && !slices.Contains(readByModels, fact.Kind) && strings.Contains(card.Quote(fact.Key), card.Printable(fact.Key)) {
			continue // the sentence names it in full
		}
		// A form is held against the one that it replaced, if there is one.
		var was card.Fact
		for _, candidate := range firstOf(old, maxCandidates) {
			if was.Value == nil || !current.Contains(candidate) && candidate.Sources.Has(fact.Sources) {
				was = candidate
			}
		}
		compare := wordDiff
		if len(forms) >= budget {
			compare = replacement
		}
		oldProse, oldDefinition := partsOf(was)
		prose, definition := partsOf(fact)
		var form comparison
		if prose != oldProse {
			form.Prose = compare(oldProse, prose)
		}
		if definition != oldDefinition {
			form.Definition = compare(oldDefinition, definition)
		}
		forms = append(forms, form)
	}
	return forms
}

// partsOf returns a fact's description, and the rest of it as indented JSON, less
// a name that is its key.
func partsOf(fact card.Fact) (prose, definition string) {
	if json.Unmarshal(fact.Value, &prose) == nil {
		return prose, ""
	}
	var members map[string]jsontext.Value
	if jsonv2.Unmarshal(fact.Value, &members) != nil {
		return "", string(fact.Value)
	}
	if json.Unmarshal(members["description"], &prose) == nil {
		delete(members, "description")
	}
	if name := ""; json.Unmarshal(members["name"], &name) == nil && name == fact.Key {
		delete(members, "name")
	}
	if len(members) == 0 {
		return prose, ""
	}
	indented, _ := jsonv2.Marshal(members, jsonv2.Deterministic(true), jsontext.WithIndent("  ")) // it was JSON a moment ago
	return prose, compacted(string(indented))
}

// descriptionOf returns every description that the sources give a subject. A card
// must not be able to cover the one that the live server sends.
func descriptionOf(forms card.Facts) string {
	var all []string
	for _, fact := range forms {
		var described struct {
			Description string `json:"description"`
		}
		if jsonv2.Unmarshal(fact.Value, &described) == nil && described.Description != "" {
			all = append(all, described.Description)
		}
	}
	slices.Sort(all)
	return strings.Join(slices.Compact(all), "\n\n")
}

func hasInvisible(forms card.Facts) bool {
	return slices.ContainsFunc(forms, func(f card.Fact) bool {
		_, found := f.InvisibleCharacter()
		return found
	})
}

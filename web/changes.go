package web

import (
	"encoding/json"
	"regexp"
	"slices"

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
		if len(s.Forms) > 0 && (change.Rule == "tool.description_changed" || change.Kind == card.KindInstructions) {
			if end := quotedSides.FindStringIndex(change.Message); end != nil {
				changes[i].Message = change.Message[:end[0]] + "."
			}
		}
	}
	return changes
}

var quotedSides = regexp.MustCompile("( from `[^`]*` to `[^`]*`|, set to `[^`]*`)\\.$")

// comparison shows a fact against what it was, with its prose apart from its JSON.
type comparison struct{ Prose, Definition []piece }

// maxCompared bounds the subjects that one page shows in full. The rest have
// their sentences.
const maxCompared = 60

// groupChanges gathers changes by their subjects, keeping the expanding ones first.
func groupChanges(changes card.Changes, before, after card.Facts) []subjectChange {
	type subject struct {
		kind card.Kind
		key  string
	}
	var groups []subjectChange
	places := map[subject]int{}
	for _, change := range changes {
		if i, seen := places[subject{change.Kind, change.Subject}]; seen {
			groups[i].Changes = append(groups[i].Changes, change)
			continue
		}
		old, current := before.About(change.Kind, change.Subject), after.About(change.Kind, change.Subject)
		group := subjectChange{Effect: change.Effect, Changes: card.Changes{change}, Sources: current.Sources()}
		if tools := current.Tools(); len(tools) > 0 {
			group.Tool = &tools[0]
		}
		if change.Effect == card.Expands && len(groups) < maxCompared {
			group.Forms = compareForms(old, current)
		}
		places[subject{change.Kind, change.Subject}] = len(groups)
		groups = append(groups, group)
	}
	return groups
}

// maxForms bounds a subject that a hostile card repeats.
const maxForms = 4

func compareForms(old, current card.Facts) (forms []comparison) {
	for _, fact := range firstOf(slices.DeleteFunc(slices.Clone(current), old.Contains), maxForms) {
		if !slices.Contains([]card.Kind{card.KindTool, card.KindPrompt, card.KindTemplate, card.KindInstructions}, fact.Kind) {
			continue // the sentence says all that there is
		}
		// A form is held against the one that it replaced, if there is one.
		var was card.Fact
		for _, candidate := range old {
			if was.Value == nil || !current.Contains(candidate) && candidate.Sources.Has(fact.Sources) {
				was = candidate
			}
		}
		oldProse, oldDefinition := partsOf(was)
		prose, definition := partsOf(fact)
		var form comparison
		if prose != oldProse {
			form.Prose = wordDiff(oldProse, prose)
		}
		if definition != oldDefinition {
			form.Definition = wordDiff(oldDefinition, definition)
		}
		forms = append(forms, form)
	}
	return forms
}

// partsOf returns a fact's description, and the rest of it as indented JSON.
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
	if delete(members, "name"); len(members) == 0 {
		return prose, ""
	}
	indented, _ := jsonv2.Marshal(members, jsonv2.Deterministic(true), jsontext.WithIndent("  ")) // it was JSON a moment ago
	return prose, string(indented)
}

// descriptionOf returns the longest description that any source gives a subject.
func descriptionOf(forms card.Facts) (longest string) {
	for _, fact := range firstOf(forms, maxForms) {
		var described struct {
			Description string `json:"description"`
		}
		if jsonv2.Unmarshal(fact.Value, &described) == nil && len(described.Description) > len(longest) {
			longest = described.Description
		}
	}
	return longest
}

func hasInvisible(forms card.Facts) bool {
	return slices.ContainsFunc(forms, func(f card.Fact) bool {
		_, found := f.InvisibleCharacter()
		return found
	})
}

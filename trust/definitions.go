package trust

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/jsonout"
)

// Definitions is a set of the entries of one list, sorted by name. A name has several
// fingerprints where a card and its server describe it differently. In
// JSON it is an object from names to lists of fingerprints.
type Definitions []Definition

// Definition identifies one form of an entry, such as a tool.
type Definition struct {
	Name        string
	Fingerprint card.Fingerprint
}

func definitionOf(fact card.Fact) Definition { return Definition{fact.Key, fact.Fingerprint} }

// with returns a sorted copy that has more definitions too, or nil for an empty one.
func (all Definitions) with(more ...Definition) Definitions {
	return slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(all, more)), func(a, b Definition) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), a.Fingerprint.Compare(b.Fingerprint))
	}))
}

// from returns the definitions from the first that could have a name.
func (all Definitions) from(name string) Definitions {
	i, _ := slices.BinarySearchFunc(all, name, func(d Definition, name string) int { return strings.Compare(d.Name, name) })
	return all[i:]
}

// Names reports whether the set has any definition of that name.
func (all Definitions) Names(name string) bool {
	rest := all.from(name)
	return len(rest) > 0 && rest[0].Name == name
}

// Contains reports whether the set has this very definition.
func (all Definitions) Contains(wanted Definition) bool {
	for _, definition := range all.from(wanted.Name) {
		if definition.Name != wanted.Name || definition == wanted {
			return definition == wanted
		}
	}
	return false
}

// MarshalJSON implements [json.Marshaler].
func (all Definitions) MarshalJSON() ([]byte, error) { return all.appendJSON(nil), nil }

func (all Definitions) appendJSON(out []byte) []byte {
	out = append(out, '{')
	for i, definition := range all {
		if i > 0 {
			out = append(out, ',')
		}
		if i == 0 || all[i-1].Name != definition.Name {
			out = append(jsonout.String(out, "", definition.Name), ':', '[')
		}
		out = append(definition.Fingerprint.Append(append(out, '"')), '"')
		if i == len(all)-1 || all[i+1].Name != definition.Name {
			out = append(out, ']')
		}
	}
	return append(out, '}')
}

// UnmarshalJSON implements [json.Unmarshaler].
func (all *Definitions) UnmarshalJSON(data []byte) error {
	var byName map[string][]card.Fingerprint
	if err := json.Unmarshal(data, &byName); err != nil {
		return err
	}
	*all = make(Definitions, 0, len(byName))
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		for _, fingerprint := range byName[name] {
			*all = append(*all, Definition{name, fingerprint})
		}
	}
	return nil
}

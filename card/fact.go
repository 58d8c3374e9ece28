package card

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Sources is the set of places from which we know a fact.
type Sources uint8

// The sources.
const (
	// Signed facts stand in a document with a valid signature.
	Signed Sources = 1 << iota
	// Declared facts stand in any other document.
	Declared
	// Observed facts come from the live server, as it answered our probe.
	Observed
	// Reported facts come from the live server, as it answered a host.
	Reported
)

var sourceNames = []string{"signed", "declared", "observed", "reported"}

// Has reports whether s includes any of the given sources.
func (s Sources) Has(other Sources) bool { return s&other != 0 }

// Names lists the sources in a fixed order.
func (s Sources) Names() []string {
	names := []string{}
	for bit, name := range sourceNames {
		if s.Has(1 << bit) {
			names = append(names, name)
		}
	}
	return names
}

func (s Sources) String() string { return strings.Join(s.Names(), ", ") }

// sourcesJSON holds the JSON of every set, since each tool of each server has one.
var sourcesJSON = func() (all [Reported << 1]string) {
	for s := range all {
		text, _ := json.Marshal(Sources(s).Names()) // a list of strings cannot fail
		all[s] = string(text)
	}
	return all
}()

// MarshalJSON writes the list of names.
func (s Sources) MarshalJSON() ([]byte, error) {
	return []byte(sourcesJSON[int(s)%len(sourcesJSON)]), nil
}

// UnmarshalJSON reads a list of names.
func (s *Sources) UnmarshalJSON(data []byte) error {
	if known := slices.Index(sourcesJSON[:], string(data)); known >= 0 {
		*s = Sources(known)
		return nil
	}
	var names []string
	if err := json.Unmarshal(data, &names); err != nil {
		return err
	}
	*s = 0
	for _, name := range names {
		bit := slices.Index(sourceNames, name)
		if bit < 0 {
			return fmt.Errorf("unknown source %s", Quote(name))
		}
		*s |= 1 << bit
	}
	return nil
}

// Fact is one thing that a server offers or asks for. Where sources disagree,
// several facts have the same kind and key.
type Fact struct {
	Kind Kind   `json:"kind"`
	Key  string `json:"key"`
	// Value is the fact's whole JSON, with the fields that we do not know.
	Value   jsontext.Value `json:"value"`
	Sources Sources        `json:"sources"`
	// Fingerprint covers all of Value but its layout, icons and the like.
	Fingerprint Fingerprint `json:"fingerprint"`
}

func newFact(kind Kind, key string, v value, sources Sources) Fact {
	return Fact{Kind: kind, Key: key, Value: v.canonical(), Sources: sources, Fingerprint: fingerprintOf(essence(kind, key, v))}
}

// NameFact returns the fact of a kind that is only a name, such as a scope.
func NameFact(kind Kind, key string) Fact {
	if kind == KindAuthorizationServer {
		key = issuerKey(key)
	}
	return newFact(kind, key, stringValue("", key), Reported)
}

// essence is the part of a fact's value that an approval holds.
func essence(kind Kind, key string, v value) value {
	if reduce := kind.traits().essence; reduce != nil {
		return reduce(key, v)
	}
	return v
}

// Describe names the fact in a sentence, after "the".
func (f Fact) Describe() string {
	switch {
	case f.Kind.traits().unnamed:
		return f.Kind.Noun()
	case f.Kind == KindAppAccess:
		return describeAppAccess(f.Key)
	case f.Kind == KindInput:
		place, name, _ := strings.Cut(f.Key, ":")
		return strings.Replace(place, "env", "environment variable", 1) + " " + Quote(name)
	}
	return f.Kind.Noun() + " " + Quote(f.Key)
}

// ID tells the fact from all others, also from one of another kind with the same value.
func (f Fact) ID() Fingerprint {
	return fingerprintOf(objectValue(stringValue("kind", string(f.Kind)), stringValue("key", f.Key), stringValue("fingerprint", f.Fingerprint.String())))
}

// parsed returns the fact's value. It was written by canonical, so it parses.
func (f Fact) parsed() value {
	v, _ := parse(f.Value)
	return v
}

func (f Fact) essence() value { return essence(f.Kind, f.Key, f.parsed()) }

func compareSubjects(a, b Fact) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Key, b.Key))
}

func compareFacts(a, b Fact) int {
	if order := compareSubjects(a, b); order != 0 {
		return order
	}
	return a.Fingerprint.Compare(b.Fingerprint)
}

// Facts is a set of facts, sorted by kind, key and fingerprint.
type Facts []Fact

// Union returns the facts of all the sets. A fact in several has all its sources.
func Union(sets ...Facts) Facts {
	all := slices.Concat(sets...)
	slices.SortStableFunc(all, compareFacts)
	union := all[:0]
	for _, fact := range all {
		if last := len(union) - 1; last >= 0 && compareFacts(union[last], fact) == 0 {
			union[last].Sources |= fact.Sources
		} else {
			union = append(union, fact)
		}
	}
	return union
}

// Of returns the facts of one kind.
func (all Facts) Of(kind Kind) Facts {
	return all.run(func(f Fact) int { return cmp.Compare(f.Kind, kind) })
}

// About returns what the sources say about one subject.
func (all Facts) About(kind Kind, key string) Facts {
	return all.run(func(f Fact) int { return compareSubjects(f, Fact{Kind: kind, Key: key}) })
}

// run returns the adjacent facts for which order gives zero.
func (all Facts) run(order func(Fact) int) Facts {
	// The search finds the first fact whose order is at least the bound.
	from := func(bound int) int {
		i, _ := slices.BinarySearchFunc(all, bound, func(f Fact, bound int) int { return order(f) - bound })
		return i
	}
	end := from(1)
	return all[from(0):end:end]
}

// Contains reports whether the set has the same fact, from whichever source.
func (all Facts) Contains(fact Fact) bool {
	_, found := slices.BinarySearchFunc(all, fact, compareFacts)
	return found
}

// Keys returns the keys of facts of one kind, in order and without repeats.
func (all Facts) Keys() []string {
	keys := make([]string, len(all))
	for i, fact := range all {
		keys[i] = fact.Key
	}
	return slices.Compact(keys)
}

// IDs returns the id of each fact.
func (all Facts) IDs() []Fingerprint {
	ids := make([]Fingerprint, len(all))
	for i, fact := range all {
		ids[i] = fact.ID()
	}
	return ids
}

// Sources returns all the sources of all the facts.
func (all Facts) Sources() Sources {
	var sources Sources
	for _, fact := range all {
		sources |= fact.Sources
	}
	return sources
}

// subjects yields the forms of one subject at a time.
func (all Facts) subjects() iter.Seq[Facts] {
	return func(yield func(Facts) bool) {
		for rest := all; len(rest) > 0; {
			var forms Facts
			forms, rest = takeSubject(rest, rest[0])
			if !yield(forms) {
				return
			}
		}
	}
}

package trust

import (
	"iter"
	"slices"

	"github.com/carded-mcp/carded/card"
)

// multimap holds a small set of values under each key. Its zero value is ready. Like
// [addressIndex] it changes no slice in place, so a shallow copy is independent.
type multimap[K, V comparable] map[K][]V

func (m *multimap[K, V]) set(key K, value V, present bool) {
	values := (*m)[key]
	switch i := slices.Index(values, value); {
	case present && i < 0:
		if *m == nil {
			*m = multimap[K, V]{}
		}
		(*m)[key] = append(slices.Clip(values), value)
	case !present && i >= 0 && len(values) == 1:
		delete(*m, key)
	case !present && i >= 0:
		(*m)[key] = slices.Concat(values[:i], values[i+1:])
	}
}

// addressIndex finds values by the addresses that their patterns cover.
type addressIndex[V comparable] struct {
	byLocation map[string][]listed[V]
	// byDomain holds the templates. Those with a variable domain are under "".
	byDomain map[string][]listed[V]
}

type listed[V comparable] struct {
	pattern *card.Pattern
	value   V
}

func (idx *addressIndex[V]) set(pattern card.Pattern, value V, present bool) {
	if idx.byLocation == nil {
		idx.byLocation, idx.byDomain = map[string][]listed[V]{}, map[string][]listed[V]{}
	}
	table := idx.byLocation
	key, single := pattern.Location()
	if !single {
		table, key = idx.byDomain, pattern.Domain()
	}
	key = card.Reuse(pattern.String(), key)
	entries := slices.DeleteFunc(slices.Clone(table[key]), func(e listed[V]) bool { return e.value == value && e.pattern.String() == pattern.String() })
	if present {
		entries = append(entries, listed[V]{&pattern, value})
	}
	table[key] = entries
	if len(entries) == 0 {
		delete(table, key)
	}
}

// like returns the entries that differ from a pattern in scheme and query at most.
func (idx *addressIndex[V]) like(pattern card.Pattern) []listed[V] {
	location, single := pattern.Location()
	if single {
		return idx.byLocation[location]
	}
	return slices.DeleteFunc(slices.Clone(idx.byDomain[pattern.Domain()]), func(e listed[V]) bool {
		other, _ := e.pattern.Location()
		return other != location
	})
}

// at yields the entries that cover an address, whatever its scheme and query.
func (idx *addressIndex[V]) at(address card.Address) iter.Seq[listed[V]] {
	return func(yield func(listed[V]) bool) {
		if len(idx.byLocation) > 0 {
			for _, entry := range idx.byLocation[address.Location()] {
				if !yield(entry) {
					return
				}
			}
		}
		if len(idx.byDomain) == 0 {
			return
		}
		for _, domain := range [...]string{address.Domain(), ""} {
			for _, entry := range idx.byDomain[domain] {
				if entry.pattern.Covers(address) && !yield(entry) {
					return
				}
			}
		}
	}
}

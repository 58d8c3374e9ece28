package released

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Today's answer must hold all that the released one did, and may have further
// members. These members are the exceptions.
var (
	// unpinned members are sentences for people, or times that a request or a start moves.
	unpinned = []string{"message", "last_used_at", "updatedAt", "statusChangedAt"}
	// exact members must not appear or gain anything, since that would change what is
	// allowed or what a fact says.
	exact = []string{
		"allowed_tools", "allowed_prompts", "allowed_templates", "allowed_instructions",
		"would_be", "values", "allow_unpinned", "lifted_at", "value",
	}
	// unordered members are lists that are compared as sets of [finding].
	unordered = []string{"reasons", "changes", "reported_changes"}
)

// A finding is what is stable of a reason or a change.
type finding struct {
	Code    string `json:"code"`
	Rule    string `json:"rule"`
	Subject string `json:"subject"`
	Effect  string `json:"effect"`
}

// wantSame checks today's answer against the released one, less the ignored members.
func wantSame(t *testing.T, what string, released, today jsontext.Value, ignored ...string) {
	t.Helper()
	for _, difference := range (comparison{t, slices.Concat(unpinned, ignored)}).values("", released, today) {
		t.Errorf("%s: %s", what, difference)
	}
}

// A comparison's methods return one line for each difference below a path.
type comparison struct {
	t       *testing.T
	ignored []string
}

func (c comparison) values(path string, released, today jsontext.Value) (differences []string) {
	switch kind := released.Kind(); {
	case kind == '{' && today.Kind() == kind:
		return c.objects(path, released, today)
	case kind == '[' && today.Kind() == kind:
		before, after := decode[[]jsontext.Value](c.t, released), decode[[]jsontext.Value](c.t, today)
		if len(before) != len(after) {
			return []string{fmt.Sprintf("%s had %d items, and has %d", path, len(before), len(after))}
		}
		for i := range before {
			differences = append(differences, c.values(fmt.Sprintf("%s/%d", path, i), before[i], after[i])...)
		}
		return differences
	default:
		return c.whole(path, released, today)
	}
}

func (c comparison) objects(path string, released, today jsontext.Value) (differences []string) {
	before, after := decode[map[string]jsontext.Value](c.t, released), decode[map[string]jsontext.Value](c.t, today)
	for _, name := range exact {
		differences = append(differences, c.whole(path+"/"+name, before[name], after[name])...)
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		switch {
		case slices.Contains(c.ignored, name) || slices.Contains(exact, name):
		case slices.Contains(unordered, name) && before[name].Kind() == '[' && after[name].Kind() == '[':
			if was, is := c.findings(before[name]), c.findings(after[name]); !maps.Equal(was, is) {
				differences = append(differences, fmt.Sprintf("%s/%s were %v, and are %v", path, name, was, is))
			}
		default:
			differences = append(differences, c.values(path+"/"+name, before[name], after[name])...)
		}
	}
	return differences
}

func (c comparison) findings(list jsontext.Value) map[finding]struct{} {
	set := map[finding]struct{}{}
	for _, each := range decode[[]finding](c.t, list) {
		set[each] = struct{}{}
	}
	return set
}

// whole allows only another layout, and keeps every digit of a number.
func (c comparison) whole(path string, released, today jsontext.Value) []string {
	spelling := func(value jsontext.Value) string {
		if value == nil {
			return "absent"
		}
		text, err := json.Marshal(value, jsontext.ReorderRawObjects(true))
		noError(c.t, err)
		return string(text)
	}
	if was, is := spelling(released), spelling(today); was != is {
		return []string{fmt.Sprintf("%s was %s, and is %s", path, was, is)}
	}
	return nil
}

func TestOnlyHarmlessDifferencesPass(t *testing.T) {
	for _, tt := range []struct {
		released, today string
		same            bool
	}{
		{`{"a":[{"b":"<"}]}`, `{"new":1,"a":[{"b":"\u003c","new":2}]}`, true},
		{`{"changes":[{"rule":"a","message":"x"},{"rule":"b"}]}`, `{"changes":[{"rule":"b","after":1},{"rule":"a","message":"y"}]}`, true},
		{`{"changes":[{"rule":"a","subject":"x"}]}`, `{"changes":[{"rule":"a","subject":"y"}]}`, false},
		{`{"reasons":[{"code":"a"}]}`, `{"reasons":[{"code":"a"},{"code":"b"}]}`, false},
		{`{"reasons":[]}`, `{}`, false},
		{`{"a":[1]}`, `{"a":[1,2]}`, false},
		{`{"a":12345678901234567890123}`, `{"a":12345678901234567890124}`, false},
		{`{"allowed_tools":{"a":["x"]}}`, `{"allowed_tools":{"a":["x"],"b":["y"]}}`, false},
		{`{}`, `{"allowed_prompts":{"a":["x"]}}`, false},
	} {
		differences := comparison{t, unpinned}.values("", []byte(tt.released), []byte(tt.today))
		if (len(differences) == 0) != tt.same {
			t.Errorf("%s against %s: got %q, want the same to be %t", tt.today, tt.released, differences, tt.same)
		}
	}
}

package card

import (
	"fmt"
	"slices"
	"strings"
)

// Notices lists what a reviewer should know about a server that works: where
// its card and the live server disagree, a transport that some hosts lack, and
// text that a model reads and a person cannot see.
func (s Surface) Notices() []Problem {
	var notices []Problem
	note := func(code, format string, args ...any) {
		notices = append(notices, Problem{Code: code, Message: Quote(s.Name) + ": " + fmt.Sprintf(format, args...)})
	}

	if s.onlySSE() {
		note(ProblemSSEOnly, "its only transport is the deprecated HTTP+SSE, which some hosts cannot reach")
	}
	endpoints := s.Facts.Of(KindEndpoint)
	for _, key := range endpoints.Keys() {
		listed, live := endpoints.About(KindEndpoint, key).Split()
		if was, is := transportsOf(listed), transportsOf(live); len(was) > 0 && len(is) > 0 && was[0] != TransportHTTP && !slices.Contains(was, is[0]) {
			note(ProblemCardDisagrees, "the card says that %s speaks %s, and it speaks %s", Quote(key), was[0], is[0])
		}
	}
	for _, difference := range s.toolDisagreements() {
		if len(difference.names) > 0 {
			note(ProblemCardDisagrees, "%s: %s", difference.what, quoteSome(difference.names))
		}
	}
	// Without a card there is only OAuth metadata, which need not cover a challenge.
	if listed, live := s.Facts.Of(KindScope).Split(); len(listed) > 0 && endpoints.Sources().Has(Signed|Declared) {
		if missing := slices.DeleteFunc(live.Keys(), func(scope string) bool { return len(listed.About(KindScope, scope)) > 0 }); len(missing) > 0 {
			note(ProblemCardDisagrees, "the server asks for scopes that its documents leave out: %s", quoteSome(missing))
		}
	}
	for _, fact := range s.Facts {
		if r, found := fact.InvisibleCharacter(); found && len(notices) < maxProblems {
			note(ProblemInvisibleText, "there is an invisible character, %U, in the %s", r, fact.Describe())
		}
	}
	return notices
}

// onlySSE goes by what each endpoint answered, and by the card where it did not.
func (s Surface) onlySSE() bool {
	endpoints := s.Facts.Of(KindEndpoint)
	for _, key := range endpoints.Keys() {
		known, live := endpoints.About(KindEndpoint, key).Split()
		if len(live) > 0 {
			known = live
		}
		if !slices.Equal(transportsOf(known), []string{TransportSSE}) {
			return false
		}
	}
	return len(endpoints) > 0
}

// Split returns the facts that documents state and those that the server showed.
// A fact may be in both.
func (all Facts) Split() (listed, live Facts) {
	for _, fact := range all {
		if fact.Sources.Has(Signed | Declared) {
			listed = append(listed, fact)
		}
		if fact.Sources.Has(Observed | Reported) {
			live = append(live, fact)
		}
	}
	return listed, live
}

type disagreement struct {
	what  string
	names []string
}

func (s Surface) toolDisagreements() []disagreement {
	if listed, live := s.Facts.Of(KindToolList).Split(); len(listed) == 0 || len(live) == 0 {
		return nil
	}
	undeclared := disagreement{what: "the server has tools that its card leaves out"}
	missing := disagreement{what: "the card lists tools that the server does not have"}
	different := disagreement{what: "the card and the server describe tools differently"}
	tools := s.Facts.Of(KindTool)
	for _, name := range tools.Keys() {
		switch listed, live := tools.About(KindTool, name).Split(); {
		case len(listed) == 0:
			undeclared.names = append(undeclared.names, name)
		case len(live) == 0:
			missing.names = append(missing.names, name)
		case !live.Contains(listed[0]) && contradicts(listed[0], live[0]):
			different.names = append(different.names, name)
		}
	}
	return []disagreement{undeclared, missing, different}
}

// contradicts reports whether both give a field, and not the same. A card that
// only says less does not contradict its server.
func contradicts(listed, live Fact) bool {
	declared, actual := listed.essence(), live.essence()
	for _, field := range []string{"title", "description", "inputSchema", "outputSchema", "annotations"} {
		if stated := declared.exact(field); stated.exists() && !stated.equal(actual.exact(field)) {
			return true
		}
	}
	return false
}

// maxNamed is how many names one sentence spells out.
const maxNamed = 10

func quoteSome(names []string) string {
	quoted := make([]string, min(len(names), maxNamed))
	for i := range quoted {
		quoted[i] = Quote(names[i])
	}
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-maxNamed)
	}
	return strings.Join(quoted, ", ")
}

package web

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

// rulingForm is the form under a review. The request that it makes follows from its
// fields alone, so a form that is sent twice makes the same request twice.
type rulingForm struct {
	// Reviewed and Carried come from the review that the form was first drawn under.
	Reviewed v1.Reviewed
	Carried  trust.Terms

	// The rest is as the admin entered it. Ticked counts only without AllTools.
	AllTools        bool
	Ticked          []string
	Varying         []string
	TakenUp         []factName
	Expires, Values string
	Args, Env       string
	Unpinned        bool
	Note, Reason    string
}

// factName is what a form keeps of a refused fact.
type factName struct {
	ID         card.Fingerprint `json:"id"`
	Kind       card.Kind        `json:"kind"`
	Key        string           `json:"key"`
	SharesName bool             `json:"shares_name,omitzero"`
}

func nameOfFact(fact v1.ReportedFact) factName {
	return factName{fact.ID, fact.Kind, fact.Key, fact.SharesName}
}

// newRulingForm returns the form that approves a review on the terms that carry over.
func newRulingForm(review v1.Review) rulingForm {
	terms := review.Terms
	return rulingForm{
		Reviewed: review.Reviewed, Carried: terms, AllTools: terms.Tools == nil, Ticked: terms.Tools, Varying: terms.Varying,
		Expires: dayOf(terms.ExpiresAt), Values: valueLines(terms), Unpinned: terms.AllowUnpinned,
		Args: patternLines(terms.Args), Env: strings.Join(terms.Env, " "),
	}
}

// readRulingForm returns the form that was sent. If "all tools" was chosen and the ticks
// were changed to say otherwise, the ticks win, and contradicted is set.
func (r *request) readRulingForm() (form rulingForm, contradicted bool, err error) {
	form = rulingForm{
		AllTools: r.field("tools") != "some", Expires: r.field("expires"), Values: r.field("values"),
		Args: r.field("args"), Env: r.field("env"), Unpinned: r.field("unpinned") != "",
		Note: r.field("note"), Reason: r.field("reason"),
	}
	var errs [5]error
	form.Reviewed, errs[0] = decodeField[v1.Reviewed](r.field("reviewed"))
	form.Carried, errs[1] = decodeField[trust.Terms](r.field("carried"))
	form.Ticked, errs[2] = decodeFields[string](r.form()["tool"])
	form.TakenUp, errs[3] = decodeFields[factName](r.form()["take_up"])
	form.Varying, errs[4] = decodeFields[string](r.form()["varying"])
	if errors.Join(errs[:]...) != nil || form.Reviewed.ServerID != r.id() {
		return form, false, errDamagedForm
	}
	allTicked := cmp.Or(r.field("tool_count"), "0") == strconv.Itoa(len(form.Ticked))
	untouched := form.Carried.Tools != nil && maps.Equal(setOf(form.Ticked), setOf(form.Carried.Tools))
	if form.AllTools && !allTicked && !untouched {
		form.AllTools, contradicted = false, true
	}
	return form, contradicted, nil
}

// approval returns what the form asks for. A field that was left as it was keeps the
// exact term that it stands for, such as the hour of an expiry.
func (f rulingForm) approval() (v1.ApprovalRequest, error) {
	request := v1.ApprovalRequest{Reviewed: f.Reviewed, Terms: f.Carried, Note: f.Note}
	request.AllowUnpinned, request.Varying, request.Tools = f.Unpinned, f.Varying, nil
	if !f.AllTools {
		request.Tools = append([]string{}, f.Ticked...) // nil would mean all
	}
	for _, fact := range f.TakenUp {
		request.TakeUp(v1.ReportedFact{ID: fact.ID, Fact: card.Fact{Kind: fact.Kind, Key: fact.Key}, SharesName: fact.SharesName})
	}
	var dayErr, valuesErr error
	if f.Expires != dayOf(f.Carried.ExpiresAt) {
		request.ExpiresAt, dayErr = day(f.Expires)
	}
	if isEdited(f.Values, valueLines(f.Carried)) {
		request.Values, valuesErr = parseValues(f.Values)
	}
	if isEdited(f.Args, patternLines(f.Carried.Args)) {
		request.Args = parsePatterns(f.Args)
	}
	request.Env = strings.Fields(strings.ReplaceAll(f.Env, ",", " "))
	return request, cmp.Or(dayErr, valuesErr)
}

// isEdited compares a text area as a browser sent it with what it was drawn with.
func isEdited(sent, drawn string) bool {
	return strings.ReplaceAll(sent, "\r\n", "\n") != strings.TrimSpace(drawn)
}

// movedTo puts a stale form under the review as it is now. It keeps what was entered, so
// that a second try approves no tool that was unticked, unless a ruling since has left
// other terms. Then those take its place, and replaced is set.
func (f rulingForm) movedTo(review v1.Review) (moved rulingForm, replaced bool) {
	if review.Reviewed.LastRuling != f.Reviewed.LastRuling && !slices.Equal(review.Terms.Describe(), f.Carried.Describe()) {
		moved = newRulingForm(review)
		moved.Note, moved.Reason = f.Note, f.Reason
		return moved, true
	}
	moved = f
	moved.Reviewed, moved.Carried, moved.Ticked, moved.Varying, moved.TakenUp = review.Reviewed, review.Terms, nil, nil, nil
	ticked, varying, takenUp := setOf(f.Ticked), setOf(f.Varying), setOf(f.TakenUp)
	for _, tool := range review.Tools {
		if ticked[tool.Name] {
			moved.Ticked = append(moved.Ticked, tool.Name)
		}
		if varying[tool.Name] {
			moved.Varying = append(moved.Varying, tool.Name)
		}
	}
	for _, fact := range review.Refused {
		if takenUp[nameOfFact(fact)] {
			moved.TakenUp = append(moved.TakenUp, nameOfFact(fact))
		}
	}
	return moved, false
}

// toolsToTick leaves out the tools that a preview has only because the form takes them
// up. Each of those has its own tick, and a second one could contradict it. A tool with
// no text stays: it was approved for an earlier release.
func toolsToTick(review v1.Review) []v1.ToolChoice {
	offered, refused := map[string]bool{}, map[string]bool{}
	for _, text := range review.Texts {
		if text.Kind == card.KindTool && text.Refused {
			refused[text.Name] = true
		} else if text.Kind == card.KindTool {
			offered[text.Name] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(review.Tools), func(tool v1.ToolChoice) bool { return refused[tool.Name] && !offered[tool.Name] })
}

// toolsThatMayVary returns the tools that vary already, or have just been seen to.
func (f rulingForm) toolsThatMayVary(review v1.Review) []v1.ToolChoice {
	varying := setOf(slices.Concat(f.Carried.Varying, f.Varying))
	return slices.DeleteFunc(slices.Clone(review.Tools), func(tool v1.ToolChoice) bool { return !tool.Varies && !varying[tool.Name] })
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

func dayOf(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.DateOnly)
}

func valueLines(terms trust.Terms) string {
	var lines []string
	for _, name := range sortedKeys(terms.Values) {
		for _, value := range terms.Values[name] {
			lines = append(lines, name+"="+value)
		}
	}
	return strings.Join(lines, "\n")
}

func parseValues(lines string) (map[string][]string, error) {
	values := map[string][]string{}
	for line := range strings.Lines(lines) {
		name, value, found := strings.Cut(line, "=")
		name = strings.TrimSpace(name)
		if found {
			values[name] = append(values[name], strings.TrimSpace(value))
		} else if name != "" {
			return nil, invalid("write each allowed value as name=value on a line of its own")
		}
	}
	return values, nil
}

// noArguments is the line for the empty pattern, which an empty line would hide.
const noArguments = "(none)"

func patternLines(patterns []string) string {
	lines := make([]string, len(patterns))
	for i, pattern := range patterns {
		lines[i] = cmp.Or(pattern, noArguments)
	}
	return strings.Join(lines, "\n")
}

func parsePatterns(lines string) (patterns []string) {
	for line := range strings.Lines(lines) {
		switch line := strings.TrimSpace(line); line {
		case "":
		case noArguments:
			patterns = append(patterns, "")
		default:
			patterns = append(patterns, line)
		}
	}
	return patterns
}

// variablesOf returns the names that a server's templates need values for.
func variablesOf(s *v1.Server) (names []string) {
	for _, endpoint := range s.Endpoints {
		names = append(names, card.Variables(endpoint.Key())...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

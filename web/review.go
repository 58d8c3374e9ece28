package web

import (
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
)

// reviewData is a review, ready to draw.
type reviewData struct {
	v1.Review
	// Facts are loaded for a first review only. With no changes to show, it describes
	// the whole server.
	Facts card.Facts
	tools toolIndex
}

func (r *request) reviewData(review v1.Review) (reviewData, error) {
	data := reviewData{Review: review, tools: toolIndex{}}
	for _, tool := range review.Tools {
		data.tools[tool.Name] = tool.ToolSummary
	}
	if review.Server.Approval != nil {
		return data, nil
	}
	var err error
	data.Facts, err = r.factsOf(*review.Server)
	return data, err
}

// toolIndex finds what a tool says of itself by its name.
type toolIndex map[string]card.ToolSummary

func (index toolIndex) about(kind card.Kind, key string) (card.ToolSummary, bool) {
	tool, found := index[key]
	return tool, found && kind == card.KindTool
}

// textsThatAre leaves out the refused texts, which the page shows with their ticks.
func (d reviewData) textsThatAre(status v1.TextStatus) []v1.Text {
	return slices.DeleteFunc(slices.Clone(d.Texts), func(t v1.Text) bool { return t.Status != status || t.Refused })
}

// reportedWithoutText returns the reported facts that are not among the texts.
func (d reviewData) reportedWithoutText() []v1.ReportedFact {
	return slices.DeleteFunc(slices.Clone(d.Reported), func(f v1.ReportedFact) bool { return f.Kind.ReadByModel() })
}

// tallies counts a change that several subjects share once for each, as the queue does.
func (d reviewData) tallies() []card.Tally {
	var all card.Changes
	for _, change := range d.Changes {
		all = append(all, slices.Repeat(card.Changes{change.Change}, max(len(change.Subjects), 1))...)
	}
	return all.Tallies()
}

// isRoutine reports whether nothing in the review warns against an approval. Only then
// does the button that approves stand out.
func (d reviewData) isRoutine() bool {
	alarming := slices.ContainsFunc(d.Changes, func(c v1.ReviewChange) bool { return c.Gravity.Alarming() })
	return d.IfApproved.Suffice() && len(d.Refusals) == 0 && !alarming
}

// growthHeadline words the tallies of a review, which have the gravest first.
func growthHeadline(growth []card.Tally) (string, tone) {
	switch {
	case len(growth) == 0:
		return "It has not grown", plain
	case growth[0].Gravity.Alarming():
		return "It has grown", bad
	}
	return "It has grown", caution
}

func (r *request) reviewURL(serverID string) string { return r.at("/servers/" + serverID + "/review") }

// splitByEffect parts the changes that need an approval from the others.
func splitByEffect(changes []v1.ReviewChange) (expanding, others []v1.ReviewChange) {
	for _, change := range changes {
		if change.Effect == card.Expands {
			expanding = append(expanding, change)
		} else {
			others = append(others, change)
		}
	}
	return expanding, others
}

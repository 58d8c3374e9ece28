package reviewer

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/internal/plural"
	"github.com/carded-mcp/carded/trust"
)

// queueFlags select from the queue.
type queueFlags struct {
	Kind v1.QueueKind `enum:",grown,reported,held,new,wanted" default:"" placeholder:"KIND" help:"Only one kind: grown, reported, held, new or wanted."`
	remote.Flags
}

const emptyQueue = "Nothing waits for review."

// Queue is `carded queue`.
type Queue struct{ queueFlags }

// Run asks for whole reviews only as JSON, since the table needs no more than summaries.
func (c *Queue) Run(ctx context.Context, out *terminal.Printer) error {
	queue, err := c.Client().Queue(ctx, v1.QueueFilter{Kind: c.Kind, Brief: !c.JSON})
	if err != nil {
		return err
	}
	return out.Result(c.JSONFlag, queue, func() {
		rows := [][]string{{"ASKED", "KIND", "ID", "NAME", "WHY", "WHO"}}
		for _, item := range queue.Items {
			var id, name string
			if item.Server != nil {
				id, name = item.Server.ID, terminal.Shorten(item.Server.Name, terminal.NameWidth)
			} else {
				id, name = "-", item.Wanted.String() // whole, since approve and dismiss take it
			}
			rows = append(rows, []string{strconv.FormatInt(item.Asked, 10), string(item.Kind), id, name, whyWaiting(item.QueueItem), item.AskedBy.Names()})
		}
		out.Listing(rows, emptyQueue)
	})
}

// These keep one server's long names from pushing every row off the screen.
const (
	subjectWidth = 24
	namedChanges = 3
)

// whyWaiting says in a few words why an item is in the queue.
func whyWaiting(item v1.QueueItem) string {
	if item.Launch != "" {
		return "hosts run " + item.Launch
	} else if item.Server == nil {
		return "hosts ask for it, and it is not listed"
	}
	var phrases []string
	for _, reason := range item.Server.Reasons {
		if reason.IsNote() {
			continue
		}
		switch reason.Code {
		case trust.ReasonExpanded:
			phrases = append(phrases, briefChanges(item.Server.Changes, item.Server.MoreGrowth()))
		case trust.ReasonRule:
			phrases = append(phrases, terminal.Shorten(strings.TrimSuffix(reason.Message, "."), terminal.NameWidth))
		default:
			phrases = append(phrases, strings.ReplaceAll(reason.Code, "_", " "))
		}
	}
	if item.Unmet != "" {
		phrases = append(phrases, "a host was refused: "+strings.ReplaceAll(item.Unmet, "_", " "))
	}
	if item.ReportedChanges.Expands() {
		phrases = append(phrases, "hosts saw "+briefChanges(item.ReportedChanges, 0))
	} else if len(item.Reported) > 0 {
		phrases = append(phrases, plural.Count(len(item.Reported), "reported fact"))
	}
	return strings.Join(slices.Compact(phrases), "; ")
}

// briefChanges names the gravest few of the changes that expand. It counts the rest, with
// the more that the registry left out.
func briefChanges(changes card.Changes, more int) string {
	var phrases []string
	for _, change := range changes {
		phrase := strings.TrimSpace(string(change.Rule) + " " + terminal.Shorten(change.Subject, subjectWidth))
		switch {
		case change.Effect != card.Expands:
		case len(phrases) < namedChanges && !slices.Contains(phrases, phrase):
			phrases = append(phrases, phrase)
		default:
			more++
		}
	}
	if more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(phrases, ", "), more)
	}
	return strings.Join(phrases, ", ")
}

package reviewer

import (
	"fmt"
	"strings"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

func TestTheQueueCountsTheGrowthThatIsLeftOut(t *testing.T) {
	for _, c := range []struct {
		prefix         string
		added, removed int
		end            string
	}{
		{"tool_", 1500, 0, "tool_2 and 1497 more"},
		{"tool_", 1, 1500, "tool.added tool_0"},
		{strings.Repeat("long_", 10), 5, 0, " and 4 more"},
	} {
		var changes card.Changes
		for i := range c.added {
			changes = append(changes, card.Change{Rule: "tool.added", Effect: card.Expands, Subject: fmt.Sprint(c.prefix, i)})
		}
		for range c.removed {
			changes = append(changes, card.Change{Rule: "tool.removed"})
		}
		server := v1.Server{Reasons: []trust.Reason{{Code: trust.ReasonExpanded}}}
		server.Changes, server.MoreChanges = changes.Gravest()
		if got := whyWaiting(v1.QueueItem{Server: &server}); !strings.HasSuffix(got, c.end) {
			t.Errorf("got %q, want it to end in %q", got, c.end)
		}
	}
}

package alert

import (
	"fmt"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/explain"
)

// slackMessage asks for plain text, so that a publisher's words format nothing.
type slackMessage struct {
	Text        string `json:"text"`
	Markdown    bool   `json:"mrkdwn"`
	UnfurlLinks bool   `json:"unfurl_links"`
	UnfurlMedia bool   `json:"unfurl_media"`
}

// slackEscaper keeps a publisher's words from becoming a link or a mention.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func slackText(a v1.Alert) string {
	lines := []string{fmt.Sprintf("carded (%s): %s", a.Org, a.Message)}
	for _, change := range a.Changes {
		lines = append(lines, "• "+change.Message)
		if len(change.Words) > 0 {
			lines = append(lines, "    "+card.Printable(explain.Line(change.Words)))
		}
	}
	if a.MoreChanges > 0 {
		lines = append(lines, fmt.Sprintf("…and %d more.", a.MoreChanges))
	}
	if a.ServerID != "" {
		lines = append(lines, "To look: carded show "+a.ServerID)
	}
	if a.OriginID != "" {
		lines = append(lines, "To look: carded origins "+a.OriginID)
	}
	return slackEscaper.Replace(strings.Join(lines, "\n"))
}

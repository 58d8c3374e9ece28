package api

import (
	"cmp"
	"fmt"

	"github.com/carded-mcp/carded/registry/browse"
)

var badgeColours = map[string]string{
	browse.BadgeSigned:           "#1a7f37",
	browse.BadgeListed:           "#0969da",
	browse.BadgeRevoked:          "#cf222e",
	browse.BadgeInvalidSignature: "#cf222e",
}

// badge draws one of the registry's own words, so there is nothing to escape.
func badge(status string) []byte {
	const label, letter, padding = 52, 7, 12
	width := letter*len(status) + padding
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="20" role="img" aria-label="carded: %[2]s">`+
		`<rect width="%[1]d" height="20" rx="3" fill="%[3]s"/><path d="M3 0h49v20H3a3 3 0 0 1-3-3V3a3 3 0 0 1 3-3z" fill="#444"/>`+
		`<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11" text-anchor="middle">`+
		`<text x="26" y="14">carded</text><text x="%[4]d" y="14">%[2]s</text></g></svg>`,
		label+width, status, cmp.Or(badgeColours[status], "#6e7781"), label+width/2)
}

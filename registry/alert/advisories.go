package alert

import (
	"fmt"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/advisory"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
)

// Advisories says that an approved release has advisories, which come gravest first.
func Advisories(server *trust.Server, release launch.Package, found []advisory.Advisory) v1.Alert {
	what := "an advisory"
	if len(found) > 1 {
		what = fmt.Sprintf("%d advisories, of which the gravest is", len(found))
	}
	alert := about(server, fmt.Sprintf("%s, which is approved for %s, has %s: %s", card.Printable(release.String()), card.Quote(server.Name), what, found[0]))
	alert.Release, alert.Advisories = release.String(), found[:min(len(found), maxChanges)]
	return alert
}

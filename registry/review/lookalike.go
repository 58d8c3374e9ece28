package review

import (
	"fmt"
	"net/url"
	"strings"

	"go.mau.fi/util/confusable"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

// lookalikes warns of each package that the organisation has not approved, and whose name
// can be taken for that of one which it has.
func lookalikes(catalog *trust.Catalog, org string, launches []card.Launch) (warnings []string) {
	unapproved := map[string]string{} // ids by their looks
	for _, l := range launches {
		if pkg, ok := trust.PackageOf(l); ok && !catalog.ApprovesPackage(org, pkg.ID) {
			for _, look := range looksOf(pkg.ID) {
				unapproved[look] = pkg.ID
			}
		}
	}
	if len(unapproved) == 0 {
		return nil
	}
	for _, approved := range catalog.ApprovedPackages(org) {
		for _, look := range looksOf(approved) {
			if id, alike := unapproved[look]; alike {
				warnings = append(warnings, fmt.Sprintf("The name %s looks like that of the approved %s, but is another package.", card.Quote(id), card.Quote(approved)))
				break
			}
		}
	}
	return warnings
}

var separators = strings.NewReplacer("@", "", "/", "", "-", "", "_", "", ".", "")

// looksOf returns what is left of a package's name at a glance, which keeps neither case
// nor separators, nor a scope's @. There are two, since a capital I looks like an l and
// is also an i.
func looksOf(id string) [2]string {
	name, _ := url.PathUnescape(id) // a package's id is escaped rightly
	name = separators.Replace(name)
	look := func(text string) string { return confusable.Skeleton(strings.ToLower(confusable.Skeleton(text))) }
	return [2]string{look(name), look(strings.ToLower(name))}
}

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
			unapproved[lookOf(pkg.ID)] = pkg.ID
		}
	}
	if len(unapproved) == 0 {
		return nil
	}
	for _, approved := range catalog.ApprovedPackages(org) {
		if id, alike := unapproved[lookOf(approved)]; alike {
			warnings = append(warnings, fmt.Sprintf("The name %s looks like that of the approved %s, but is another package.", card.Quote(id), card.Quote(approved)))
		}
	}
	return warnings
}

// unnoticed drops separators and a scope's @. It takes i for l, because a capital I looks
// like an l, and an id is in lower case.
var unnoticed = strings.NewReplacer("@", "", "/", "", "-", "", "_", "", ".", "", "i", "l")

// lookOf returns what is left of a package's name at a glance.
func lookOf(id string) string {
	name, _ := url.PathUnescape(id) // a package's id is escaped rightly
	return unnoticed.Replace(strings.ToLower(confusable.Skeleton(strings.ToLower(name))))
}

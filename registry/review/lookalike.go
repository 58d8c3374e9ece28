package review

import (
	"fmt"
	"net/url"
	"strings"

	"go.mau.fi/util/confusable"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
)

// lookalikes warns of each package that the organisation has not approved, and whose name
// can be taken for that of one which it has.
func lookalikes(catalog *trust.Catalog, org string, launches []card.Launch) (warnings []string) {
	unapproved := map[string]string{} // ids by their looks
	for _, l := range launches {
		for _, pkg := range packagesIn(l) {
			if !catalog.ApprovesPackage(org, pkg.ID) {
				unapproved[lookOf(pkg.ID)] = pkg.ID
			}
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

// packagesIn includes the packages of a command that cannot be read whole, as one with a
// capital in its npm scope cannot.
func packagesIn(l card.Launch) []launch.Package {
	if pkg, ok := trust.PackageOf(l); ok {
		return []launch.Package{pkg}
	}
	command, _ := launch.ParseCommand(l.Key) // one that does not parse runs no package
	return launch.Read(command).Packages
}

// unnoticed drops separators and a scope's @. It takes i for l, because a capital I looks
// like an l, and an id is in lower case.
var unnoticed = strings.NewReplacer("@", "", "/", "", "-", "", "_", "", ".", "", "i", "l")

// lookOf returns what is left of a package's name at a glance.
func lookOf(id string) string {
	name, _ := url.PathUnescape(id) // a package's id is escaped rightly
	return unnoticed.Replace(strings.ToLower(confusable.Skeleton(strings.ToLower(name))))
}

package asked

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/trust"
)

// maxSubjectBytes keeps a subject within what PostgreSQL can index.
const maxSubjectBytes = 1000

const endpointPrefix = "endpoint "

// SubjectOf gives something unknown a key that no server's id can have.
func SubjectOf(locator trust.Locator) string {
	switch {
	case len(locator.String()) > maxSubjectBytes || failure.CheckText("", locator.String(), true) != nil:
		return ""
	case locator.Endpoint != "":
		return endpointPrefix + locator.Endpoint
	case locator.Package != "":
		return "package " + locator.Package
	}
	return "command " + locator.Command
}

// subjectOfQuestion prefers a command's shape, from which an approval can be made.
func subjectOfQuestion(q trust.Question) string {
	if shape := q.Shape(); shape != "" {
		return cmp.Or(SubjectOf(trust.Locator{Command: shape}), SubjectOf(q.Wanted()))
	}
	return SubjectOf(q.Wanted())
}

// Wanted returns what an unknown subject stands for and, if that is a package which
// hosts start by a command, the command's shape.
func Wanted(subject string) (wanted trust.Locator, shape string) {
	wanted, _ = LocatorOf(subject)
	if q, err := wanted.Question(); err == nil && q.Shape() != "" {
		return q.Wanted(), wanted.Command
	}
	return wanted, ""
}

// LocatorOf undoes [SubjectOf]. It reports false for a server's id.
func LocatorOf(subject string) (trust.Locator, bool) {
	kind, text, found := strings.Cut(subject, " ")
	return map[string]trust.Locator{"endpoint": {Endpoint: text}, "package": {Package: text}, "command": {Command: text}}[kind], found
}

// UnmetBy returns the reason for which a question can be refused while its server
// is allowed: it has a value, an address or a version that the approval lacks.
func UnmetBy(d trust.Decision) string {
	codes := []string{trust.ReasonValueNotApproved, trust.ReasonNotApproved, trust.ReasonUnpinned, trust.ReasonEnvNotApproved, trust.ReasonRetired}
	if i := slices.IndexFunc(codes, d.Has); i >= 0 {
		return codes[i]
	}
	return ""
}

// subjectsFor returns the subjects under which questions about a server may have been
// counted, and the domains of its templates and names of its packages, each of which
// is a part of any number of subjects.
func subjectsFor(server *trust.Server) (subjects, parts []string) {
	subjects = []string{server.ID}
	for _, locator := range server.Locators() {
		if len(card.Variables(locator.Endpoint)) > 0 {
			pattern, _ := card.ParsePattern(locator.Endpoint) // it is canonical, so it parses
			parts = append(parts, pattern.Domain())
		} else if question, err := locator.Question(); err == nil {
			subjects = append(subjects, subjectOfQuestion(question))
		}
	}
	for _, pkg := range packagesOf(server) {
		parts = append(parts, path.Base(pkg.Name()))
	}
	return subjects, parts
}

func packagesOf(server *trust.Server) (all []launch.Package) {
	for _, l := range server.Launches() {
		if pkg, ok := trust.PackageOf(l); ok {
			all = append(all, pkg)
		}
	}
	return all
}

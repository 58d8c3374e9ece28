package host

import (
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
)

// maxKeptAskedAbout is the room that a request leaves for asking about kept revocations.
const maxKeptAskedAbout = 1000

// subjectOf returns what a mirror asks the registry for, and the questions that this answers.
// The request has no keys if the mirror is to follow the whole lists: it was given no
// subject, or one too large for a statement.
func subjectOf(config Config) (request v1.StatementRequest, questions map[trust.Locator]trust.Question) {
	questions = map[trust.Locator]trust.Question{}
	for _, locator := range config.Subject {
		question, err := locator.Question()
		if err != nil {
			// It will be refused unasked, and is no reason to fetch the whole lists.
			request.Subject = append(request.Subject, trust.SourceKey(""))
			continue
		}
		questions[locator] = question
		request.Subject = append(request.Subject, question.Keys()...)
		if !config.NamePackages {
			continue
		}
		if pkg, err := launch.ParsePackage(question.Wanted().Package); err == nil {
			request.Packages = append(request.Packages, pkg.String())
		}
	}
	request.Packages = slices.Compact(slices.Sorted(slices.Values(request.Packages)))
	request.Subject = request.Subject.With()
	if len(request.Subject) > v1.MaxSubjectKeys-maxKeptAskedAbout {
		return v1.StatementRequest{}, questions
	}
	request.Packages = request.Packages[:min(len(request.Packages), v1.MaxStatementPackages)]
	return request, questions
}

// request adds to a subject the revocations that the registry's last word left out, so
// that it says if they were lifted.
func (l *lists) request(subject v1.StatementRequest) v1.StatementRequest {
	for _, r := range l.Kept[:min(len(l.Kept), maxKeptAskedAbout)] {
		subject.Subject = subject.Subject.With(trust.RevocationKey(r.ID))
	}
	return subject
}

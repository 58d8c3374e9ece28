package advisories

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/carded-mcp/carded/card"
)

// The codes of problems, beside those of package fetch.
const (
	CodeUnreadable = "unreadable"
	CodeBadJSON    = "bad_json"
	CodeBadRecord  = "bad_record"
	CodeBadZip     = "bad_zip"
	CodeBadAnswer  = "bad_answer"
	CodeTooLarge   = "too_large"
	CodeHTTPStatus = "http_status"
	CodeVanished   = "vanished"
)

// Problem is something that could not be read.
type Problem struct {
	Code string `json:"code"`
	// Where is a file or an advisory's id, and empty for the whole source.
	Where   string `json:"where,omitempty"`
	Message string `json:"message"`
}

// Problems are the first few, and a count of the rest.
type Problems struct {
	First []Problem `json:"first,omitempty"`
	More  int       `json:"more,omitzero"`
}

const (
	maxProblems  = 20
	maxLineBytes = 300
)

// Len counts them all.
func (p Problems) Len() int { return len(p.First) + p.More }

func (p *Problems) add(problem Problem) {
	if len(p.First) == maxProblems {
		p.More++
		return
	}
	problem.Where, problem.Message = oneLine(problem.Where), oneLine(problem.Message)
	p.First = append(p.First, problem)
}

// Join adds other problems.
func (p *Problems) Join(other Problems) {
	for _, problem := range other.First {
		p.add(problem)
	}
	p.More += other.More
}

// oneLine makes someone else's text fit for a log, a terminal and the database.
func oneLine(text string) string {
	text = card.Printable(strings.Join(strings.Fields(text), " "))
	if len(text) > maxLineBytes {
		return strings.ToValidUTF8(text[:maxLineBytes-len("…")], "") + "…"
	}
	return text
}

// unreadable names the failure to open or read a file, without repeating its path.
func unreadable(err error) *Error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return failed(CodeUnreadable, "it cannot be read: %v", err)
}

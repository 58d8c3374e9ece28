package crawler

import (
	"context"
	"errors"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/internal/mcpwire"
)

// isOutage reports whether a probe failed without showing what is at the URL.
func isOutage(err error) bool {
	if refusal, ok := errors.AsType[*mcpwire.StatusError](err); ok {
		return !isAnswer(refusal.Response.StatusCode)
	}
	_, unread := errors.AsType[*card.Problem](err)
	return unread || isUnreachable(err)
}

func isUnreachable(err error) bool {
	_, failed := errors.AsType[*fetch.Error](err)
	return failed || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
}

// probeProblem explains a failed probe. What a server wrote is quoted, and cut short.
func probeProblem(url string, err error) card.Problem {
	problem := card.Problem{Code: ProblemProbeFailed, URL: url}
	partial, isPartial := errors.AsType[*mcpwire.ListError](err)
	refusal, refused := errors.AsType[*mcpwire.StatusError](err)
	switch _, unread := errors.AsType[*card.Problem](err); {
	case unread:
		return problemOf(url, err)
	case isUnreachable(err):
		problem = problemOf(url, fetch.ErrorOf(err))
	case refused:
		problem.Message = "asked as an MCP endpoint, " + refusal.Error()
	case isPartial:
		problem.Message = card.Quote(partial.Err.Error())
	default:
		problem.Message = "the answer is not MCP: " + card.Quote(err.Error())
	}
	if isPartial {
		problem.Code, problem.Message = ProblemPartialList, partial.Method+" broke off, so nothing counts as removed: "+problem.Message
	}
	return problem
}

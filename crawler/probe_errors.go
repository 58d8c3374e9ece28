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
		return !Fetch{Status: refusal.Response.StatusCode}.answered()
	}
	_, unreachable := errors.AsType[*fetch.Error](err)
	_, unasked := errors.AsType[*card.Problem](err)
	return unreachable || unasked || errors.Is(err, context.DeadlineExceeded)
}

// probeProblem explains a failed probe. What a server wrote is quoted, and cut short.
func probeProblem(url string, err error) card.Problem {
	_, unreachable := errors.AsType[*fetch.Error](err)
	_, unreadable := errors.AsType[*card.Problem](err)
	refusal, refused := errors.AsType[*mcpwire.StatusError](err)
	problem := card.Problem{Code: ProblemProbeFailed, URL: url, Message: "the answer is not MCP: " + card.Quote(err.Error())}
	switch {
	case unreadable:
		return problemOf(url, err)
	case unreachable || errors.Is(err, context.DeadlineExceeded):
		problem = problemOf(url, fetch.ErrorOf(err))
	case refused:
		problem.Message = "asked as an MCP endpoint, " + refusal.Error()
	}
	if partial, ok := errors.AsType[*mcpwire.ListError](err); ok {
		if problem.Code == ProblemProbeFailed && !refused {
			problem.Message = card.Quote(partial.Err.Error())
		}
		problem.Code, problem.Message = ProblemPartialList, partial.Method+" broke off, so nothing counts as removed: "+problem.Message
	}
	return problem
}

package guard

import (
	"errors"
	"fmt"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/internal/rawjson"
)

// inquiry is one check of a request or of its result. Checks work out what enforcement
// would do. In monitor mode their caller logs a refusal, and goes on.
type inquiry struct {
	session *session
	link    *link
	call    *call
	// permit is renewed after each wait for the server.
	permit host.Permit
	// mayAsk is false on a goroutine that reads from a peer. A check that needs to ask
	// the server then returns errMustAsk, and is run again on a goroutine of its own.
	mayAsk bool

	// outgoing is the request as it is to be sent.
	outgoing message
	// skills are those that the check of the request found, for the check of its result.
	skills listing
	// keptNothing means that the check of the result is sure to hold no part of it.
	keptNothing bool
}

var errMustAsk = errors.New("the server has to be asked")

// approves reports whether there are facts, and all are approved.
func (q *inquiry) approves(facts ...card.Fact) bool { return q.permit.Enforced().AllowsFacts(facts...) }

func (q *inquiry) reporter() *reporter { return q.session.reporter(q.link.target) }

// parameters returns those of the request, unless one that is named could be read in two ways.
func (q *inquiry) parameters(names ...string) (object, error) {
	return unambiguous(q.call.Params, names...)
}

// unambiguous reads a part of a request's parameters.
func unambiguous(text []byte, names ...string) (object, error) {
	members, err := rawjson.ReadObject(text, names...)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errParameters, err)
	}
	return members, nil
}

// textOf returns a parameter that names something. A lenient server could make a name of
// a value that is no valid string, so that is refused.
func textOf(params object, name string) (string, error) {
	if text := params.Text(name); text != "" {
		return text, nil
	}
	return "", fmt.Errorf("%w: they have no %q that is text", errParameters, name)
}

// subject returns the parameter that says what the request is about.
func (q *inquiry) subject(name string) (string, error) {
	params, err := q.parameters(name)
	if err != nil {
		return "", err
	}
	return textOf(params, name)
}

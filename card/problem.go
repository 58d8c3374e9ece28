package card

import "fmt"

// Problem is something wrong with a site or a document. The code is stable.
type Problem struct { //nolint:errname // it is first a line of a report, and only then an error
	Code    string `json:"code"`
	Message string `json:"message"`
	// URL is the document or endpoint that has the problem.
	URL string `json:"url,omitempty"`
}

// The problems that reading a document can find.
const (
	ProblemInvalidJSON   = "invalid_json"
	ProblemDuplicateKey  = "duplicate_key"
	ProblemTooDeep       = "too_deep"
	ProblemTooLarge      = "too_large"
	ProblemHTML          = "html"
	ProblemNotAServer    = "not_a_server"
	ProblemBadEndpoint   = "bad_endpoint"
	ProblemBadCatalog    = "bad_catalog"
	ProblemInvisibleText = "invisible_text"
	ProblemSSEOnly       = "sse_only"
	ProblemCardDisagrees = "card_disagrees"
)

func (p *Problem) Error() string { return p.Message }

func problemf(code, format string, args ...any) *Problem {
	return &Problem{Code: code, Message: fmt.Sprintf(format, args...)}
}

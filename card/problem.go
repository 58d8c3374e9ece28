package card

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Problem is something wrong with a site or a document. The code is stable.
type Problem struct {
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

// Printable spells out the characters that a terminal would obey or a reader
// would not see, such as escapes and bidirectional overrides.
func Printable(text string) string {
	if !strings.ContainsFunc(text, unprintable) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if unprintable(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func unprintable(r rune) bool {
	return r == utf8.RuneError || !strconv.IsGraphic(r) || invisible(r)
}

// maxQuoted keeps a sentence readable whatever a publisher calls things.
const maxQuoted = 160

// Quote sets someone else's text apart inside one of our sentences.
func Quote(text string) string {
	if len(text) > maxQuoted {
		text = strings.ToValidUTF8(text[:maxQuoted], "") + "…"
	}
	return "`" + Printable(text) + "`"
}

package verify

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/carded-mcp/carded/card"
)

// These make a bundle Unverifiable. Every other error makes it Invalid.
var (
	errNoRoot = errors.New("no Sigstore trust root is at hand")
	errNoKey  = errors.New("the bundle is signed with a key that is not configured")
)

var errOtherBytes = errors.New("the bundle was made for other bytes: the document changed after signing, or this is another document's bundle")

// maxProblemLength, in characters, keeps a bundle from filling logs and pages by
// way of parser errors that quote it.
const maxProblemLength = 500

// A step is one of sigstore-go's checks, known by how its error begins, since that
// library has no error types.
type step struct{ prefix, meaning string }

// steps are in the order in which they run. They only choose the wording: an
// error that matches none is still a rejection.
var steps = []step{
	{"failed to verify log inclusion: ", "no trusted transparency log has recorded this signature"},
	{"failed to verify timestamps: ", "no trusted log or timestamp authority vouches for the time of signing"},
	{"failed to verify leaf certificate: ", "the certificate is not from a trusted authority, or was not valid at the time of signing"},
	{"failed to verify signed certificate timestamp: ", "no trusted certificate transparency log has recorded the certificate"},
	{"failed to verify signature: ", "the signature does not match the document"},
}

// failedStep returns the index of the step that err comes from, or -1.
func failedStep(err error) int {
	return slices.IndexFunc(steps, func(s step) bool { return strings.HasPrefix(err.Error(), s.prefix) })
}

// explain puts a plain sentence before the details of a failed step.
func explain(err error) error {
	i := failedStep(err)
	if i < 0 {
		return err
	}
	return fmt.Errorf("%s (%s)", steps[i].meaning, strings.TrimPrefix(err.Error(), steps[i].prefix))
}

// rejected returns the result for err. It names no signer, because nothing in a
// rejected bundle can be believed.
func rejected(err error) card.Signature {
	status := card.Invalid
	if errors.Is(err, errNoRoot) || errors.Is(err, errNoKey) {
		status = card.Unverifiable
	}
	return card.Signature{Status: status, Problem: oneLine(err.Error()), OtherBytes: errors.Is(err, errOtherBytes)}
}

// oneLine makes text safe to store and to show: short, printable, valid UTF-8.
func oneLine(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > maxProblemLength {
		line = append(line[:maxProblemLength-1], '…')
	}
	return string(line)
}

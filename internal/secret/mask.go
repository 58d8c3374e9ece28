package secret

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// Masked stands where a [Mask] found a secret.
const Masked = "[credential]"

// minMaskedBytes spares ordinary words and numbers, which a shorter value may well be.
const minMaskedBytes = 8

// Mask hides known secrets in what others send back. The zero value hides nothing.
type Mask struct {
	pattern *regexp.Regexp
	// cores have, of each secret, the longest part that every spelling leaves as it is.
	cores []string
}

// NewMask returns a mask for the values, as they are and as JSON or a URL may escape them.
// Of a value such as "Bearer abc" it also hides the last word alone.
func NewMask(values ...string) Mask {
	var secrets []string
	for _, value := range values {
		secrets = append(secrets, value[strings.LastIndexByte(value, ' ')+1:], value)
	}
	secrets = slices.DeleteFunc(slices.Compact(secrets), func(s string) bool { return len(s) < minMaskedBytes })
	if len(secrets) == 0 {
		return Mask{}
	}
	var cores []string
	for i, secret := range secrets {
		parts := append(strings.FieldsFunc(secret, mayBeEscaped), "")
		cores = append(cores, slices.MaxFunc(parts, func(a, b string) int { return len(a) - len(b) }))
		secrets[i] = spellings(secret)
	}
	pattern := regexp.MustCompile(strings.Join(secrets, "|"))
	pattern.Longest()
	return Mask{pattern, cores}
}

func mayBeEscaped(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9')
}

// spellings returns a pattern for a secret in which any character but a letter or digit
// may be escaped.
func spellings(secret string) string {
	var pattern strings.Builder
	for _, r := range secret {
		if !mayBeEscaped(r) {
			pattern.WriteRune(r)
		} else {
			fmt.Fprintf(&pattern, `(?:\\*%s|(?i:\\+u%04x|%%%02x))`, regexp.QuoteMeta(string(r)), r, r)
		}
	}
	return pattern.String()
}

// Text returns text without the secrets.
func (m Mask) Text(text string) string {
	if m.pattern == nil {
		return text
	}
	return m.pattern.ReplaceAllLiteralString(text, Masked)
}

// Bytes is [Mask.Text] for bytes. It is quick, and copies nothing, where they hold no secret.
func (m Mask) Bytes(text []byte) []byte {
	if !slices.ContainsFunc(m.cores, func(core string) bool { return bytes.Contains(text, []byte(core)) }) {
		return text
	}
	return m.pattern.ReplaceAllLiteral(text, []byte(Masked))
}

// Reader returns a stream without the secrets. It passes each line on once it has ended,
// so events arrive as they are sent. The caller bounds the stream's size.
func (m Mask) Reader(stream io.Reader) io.Reader {
	if m.pattern == nil {
		return stream
	}
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, math.MaxInt)
	lines.Split(wholeLines)
	return &maskedReader{pattern: m.pattern, lines: lines}
}

// Response drops the secrets from an answer's body, and from the headers that messages quote.
func (m Mask) Response(resp *http.Response) {
	for _, name := range []string{"Location", "Content-Type", "Www-Authenticate"} {
		for i, value := range resp.Header[name] {
			resp.Header[name][i] = m.Text(value)
		}
	}
	resp.ContentLength, resp.Body = -1, struct {
		io.Reader
		io.Closer
	}{m.Reader(resp.Body), resp.Body}
}

// wholeLines is a [bufio.SplitFunc] for all the lines that have ended, with their ends.
func wholeLines(data []byte, atEOF bool) (int, []byte, error) {
	end := max(bytes.LastIndexByte(data, '\n'), bytes.LastIndexByte(data, '\r')) + 1
	if atEOF {
		end = len(data)
	}
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}

type maskedReader struct {
	pattern *regexp.Regexp
	lines   *bufio.Scanner
	unread  []byte
}

func (r *maskedReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		if !r.lines.Scan() {
			if err := r.lines.Err(); err != nil {
				return 0, err
			}
			return 0, io.EOF
		}
		r.unread = r.pattern.ReplaceAllLiteral(r.lines.Bytes(), []byte(Masked))
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

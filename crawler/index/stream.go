package index

import (
	"errors"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
)

// lenient reads JSON as JavaScript and Python do, so that a publisher cannot write what
// an installer reads and we do not.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

var errOtherKind = errors.New("a value of another kind")

// A stream reads a JSON document of any length, and holds at most one value of it.
type stream struct {
	*jsontext.Decoder
	body io.Reader
	read int64
}

// readObject calls member for each member of the JSON object that is all of body. member
// must read or skip the value. what names the document in problems.
func readObject(body io.Reader, what string, member func(s *stream, name string) error) error {
	s := &stream{body: body}
	s.Decoder = jsontext.NewDecoder(s, lenient)
	err := s.object(func(name string) error { return member(s, name) })
	if err == nil {
		_, err = s.ReadToken()
		if err == io.EOF { //nolint:errorlint // a body that was cut short wraps it
			return nil
		}
	}
	return malformed(err, card.ProblemInvalidJSON, "%s is not the JSON that was expected", what)
}

// Read feeds the decoder, which would otherwise buffer a value of any size.
func (s *stream) Read(p []byte) (int, error) {
	room := maxValueBytes - (s.read - s.InputOffset())
	if room <= 0 {
		return 0, valueTooLarge()
	}
	n, err := s.body.Read(p[:min(int64(len(p)), room)])
	s.read += int64(n)
	return n, err
}

// text reads the next value, which is empty unless it is a string. Unlike [decode], it needs no second decoder.
func (s *stream) text() (string, error) {
	if s.PeekKind() != '"' {
		_, err := s.ReadValue()
		return "", err
	}
	token, err := s.ReadToken()
	if err != nil {
		return "", err
	}
	return token.String(), nil
}

func (s *stream) object(member func(name string) error) error {
	return s.each('{', '}', func() error {
		name, err := s.ReadToken()
		if err != nil {
			return err
		}
		return member(name.String())
	})
}

func (s *stream) array(item func() error) error { return s.each('[', ']', item) }

func (s *stream) each(open, end jsontext.Kind, item func() error) error {
	first, err := s.ReadToken()
	if err != nil {
		return err
	}
	if first.Kind() != open {
		return errOtherKind
	}
	for count := 0; s.PeekKind() != end; count++ {
		if count == maxListed {
			return listsTooMany()
		}
		if err := item(); err != nil {
			return err
		}
	}
	_, err = s.ReadToken()
	return err
}

// A loose value is the zero value where the JSON has another kind, as old and odd
// packages do. It must be a scalar, or hold only values that cannot fail.
type loose[T any] struct{ value T }

func (l *loose[T]) UnmarshalJSON(data []byte) error {
	var value T
	if json.Unmarshal(data, &value, lenient) != nil {
		value = *new(T)
	}
	l.value = value
	return nil
}

// decode reads the next value whole.
func decode[T any](s *stream) (T, error) {
	var decoded loose[T]
	data, err := s.ReadValue()
	if err != nil {
		return decoded.value, err
	}
	err = decoded.UnmarshalJSON(data)
	return decoded.value, err
}

func isJSONObject(data []byte) bool {
	return jsontext.Value(data).Kind() == '{' && jsontext.Value(data).IsValid(lenient)
}

package verify

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/internal/textfile"
)

// loadFile parses a file; kind says in errors what it should hold.
func loadFile[T any](kind, path string, parse func([]byte) (T, error)) (parsed T, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return parsed, fmt.Errorf("read %s: %w", kind, err)
	}
	parsed, err = parse(toUTF8(data))
	if err != nil {
		return parsed, fmt.Errorf("%s %s: %w", kind, path, err)
	}
	return parsed, nil
}

func loadFiles[T any](kind string, paths []string, parse func([]byte) (T, error)) ([]T, error) {
	var all []T
	for _, path := range paths {
		parsed, err := loadFile(kind, path, parse)
		if err != nil {
			return nil, err
		}
		all = append(all, parsed)
	}
	return all, nil
}

// lenient is for JSON that we only glance at, and that another parser then judges.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// splitJSONLines returns the values in data, of which GitHub's tools write one
// to a line. Anything but a sequence of JSON values comes back in one piece, for
// the parser to refuse.
func splitJSONLines(data []byte) [][]byte {
	var values [][]byte
	for decoder := jsontext.NewDecoder(bytes.NewReader(data), lenient); ; {
		switch value, err := decoder.ReadValue(); {
		case err == nil:
			values = append(values, value.Clone())
		case errors.Is(err, io.EOF) && len(values) > 0:
			return values
		default:
			return [][]byte{data}
		}
	}
}

// toUTF8 undoes what Windows editors and shells do to a text file: it drops a
// byte order mark and decodes UTF-16. It must never be applied to a signed
// document. Data that cannot be decoded is left for the parser to refuse.
func toUTF8(data []byte) []byte {
	text, err := textfile.Decode(data)
	if err != nil {
		return data
	}
	return text
}

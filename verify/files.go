package verify

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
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

// splitJSONLines returns the values in data, of which GitHub's tools write one
// to a line. Anything but a sequence of JSON values comes back in one piece, for
// the parser to refuse.
func splitJSONLines(data []byte) [][]byte {
	var values [][]byte
	for decoder := json.NewDecoder(bytes.NewReader(data)); ; {
		var value json.RawMessage
		switch err := decoder.Decode(&value); {
		case err == nil:
			values = append(values, value)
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
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return data
	}
	return text
}

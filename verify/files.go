package verify

import (
	"fmt"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// loadFiles parses each file; kind says in errors what they should hold.
func loadFiles[T any](kind string, paths []string, parse func([]byte) (T, error)) ([]T, error) {
	var all []T
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", kind, err)
		}
		parsed, err := parse(toUTF8(data))
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", kind, path, err)
		}
		all = append(all, parsed)
	}
	return all, nil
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

package author

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/internal/textfile"
)

// ConflictError is a file that cannot be updated without losing what it says.
type ConflictError struct {
	Path, Reason string
}

func (e *ConflictError) Error() string { return e.Path + " " + e.Reason }

// openDraft starts from the earlier files. It reports all their conflicts at once.
func openDraft(earlier map[string][]byte, force bool) (*draft, error) {
	d := new(draft)
	conflicts := errors.Join(
		reopen(&d.card, CardPath, earlier),
		reopen(&d.pointer, PointerPath, earlier),
		reopen(&d.catalog, CatalogPath, earlier),
	)
	if conflicts != nil && !force {
		return nil, conflicts
	}
	return d, nil
}

// updatable is a document that can say why it is not ours to update.
type updatable interface{ objection() string }

// reopen reads a file into document, which it leaves alone on an error. Comments
// count as unreadable, since rewriting the file would drop them.
func reopen[T updatable](document *T, path string, earlier map[string][]byte) error {
	body, exists := earlier[path]
	if !exists {
		return nil
	}
	var read T
	text, err := textfile.Decode(body)
	if err == nil {
		err = json.Unmarshal(text, &read)
	}
	if _, otherShape := errors.AsType[*json.SemanticError](err); otherShape {
		return &ConflictError{path, "is not in the form that carded init writes"}
	} else if err != nil {
		return &ConflictError{path, "is not plain JSON"}
	}
	if reason := read.objection(); reason != "" {
		return &ConflictError{path, reason}
	}
	*document = read
	return nil
}

const notOurs = "was not written by carded init"

func (c serverCard) objection() string {
	if c.Meta.Surface == nil {
		return notOurs
	}
	return ""
}

func (p pointer) objection() string {
	if p.Generator != generator {
		return notOurs
	}
	return ""
}

// A catalog is shared by all that a site offers, so anyone's can take our entry.
func (c catalog) objection() string {
	if major, _, _ := strings.Cut(c.SpecVersion, "."); c.Entries == nil || major != "" && major != "0" && major != "1" {
		return "is not an AI Catalog of version 1"
	}
	return ""
}

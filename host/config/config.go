// Package config finds and reads the files in which MCP hosts keep their servers. It gives
// each entry with its place in the file's bytes, so that one can be judged, or changed
// while the rest of the file stays as it is. What it returns may hold secrets.
package config

import (
	"bytes"
	"errors"
	"path/filepath"
	"strings"

	"github.com/carded-mcp/carded/internal/textfile"
	"github.com/carded-mcp/carded/trust/hosts"
)

// MaxFileBytes leaves room for the history that Claude Code keeps in its file.
const MaxFileBytes = 32 << 20

// Document is a file that was read.
type Document struct {
	File File
	// Syntax may be YAML, whose offsets tell only lines, so that it cannot be edited.
	Syntax hosts.Syntax
	// Data is the file's bytes, with its byte order mark and line ends. For a file
	// in UTF-16 it is the text in UTF-8, and Recoded is set.
	Data    []byte
	Recoded bool
	Top     *Node
	Entries []Entry
	// BadRoots are the keys that should list servers by name, and hold something else.
	BadRoots []Entry
	// Strays are shaped like servers, under keys where no known host keeps any.
	Strays []Entry
}

// Entry is a server in a file.
type Entry struct {
	Name string
	// Host reads it. It is never nil: where no host is known, it has no ID, and the URL fields of them all.
	Host *hosts.Host
	// Path is the keys from the top of the file to Node, the entry's own included.
	Path []string
	// Project is the folder that an entry in a user's file applies to.
	Project string
	// LineWidth is the length of Line, in UTF-16 code units.
	Line, LineWidth int
	Node            *Node
}

// Disabled reports whether the entry is switched off, by a key that its host obeys.
func (e Entry) Disabled() bool {
	return e.Host.Off.Key != "" && e.Node.Get(e.Host.Off.Key).IsBool(e.Host.Off.Value)
}

// Read reads the file.
func (f File) Read() (*Document, error) {
	data, err := textfile.ReadBytes(f.Path, MaxFileBytes)
	if err != nil {
		return nil, err
	}
	return f.Parse(data)
}

// Parse reads the file's bytes. Its errors never quote them.
func (f File) Parse(data []byte) (d *Document, err error) {
	d = &Document{File: f, Data: data}
	if d.Recoded = bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff}); d.Recoded {
		if d.Data, err = textfile.Decode(data); err != nil {
			return nil, err
		}
	}
	source := newSource(d.Data)
	if err = d.parseAs(f.syntax(), source); err == nil {
		return d, nil
	}
	// The name of a file that no host keeps may not tell its syntax. What starts as JSON is nothing else.
	for _, syntax := range []hosts.Syntax{hosts.JSON, hosts.TOML, hosts.YAML} {
		mayBe := syntax == hosts.JSON || !bytes.HasPrefix(bytes.TrimSpace(source.text), []byte("{"))
		if f.Host == nil && mayBe && d.parseAs(syntax, source) == nil && len(d.Entries)+len(d.Strays) > 0 {
			return d, nil
		}
	}
	return nil, withLikelyCause(err, source.text)
}

var parsers = map[hosts.Syntax]func([]byte) (*Node, error){hosts.JSON: parseJSON, hosts.TOML: parseTOML, hosts.YAML: parseYAML}

func (d *Document) parseAs(syntax hosts.Syntax, source *source) error {
	top, err := parsers[syntax](source.text)
	if err != nil {
		return err
	}
	if top.Kind != Object {
		return errors.New("it is not an object")
	}
	source.place(top)
	*d = Document{File: d.File, Syntax: syntax, Data: d.Data, Recoded: d.Recoded, Top: top}
	gather(d, source)
	return nil
}

func (f File) syntax() hosts.Syntax {
	switch extension := strings.ToLower(filepath.Ext(f.Path)); {
	case extension == ".yaml" || extension == ".yml":
		return hosts.YAML
	case extension == ".toml":
		return hosts.TOML
	case f.Host != nil:
		return f.Host.Syntax
	}
	return hosts.JSON
}

// LineOf returns the line that an error of [File.Parse] is about, or zero.
func LineOf(err error) int {
	if placed, ok := errors.AsType[*syntaxError](err); ok {
		return placed.line
	}
	return 0
}

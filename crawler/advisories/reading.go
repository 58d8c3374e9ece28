package advisories

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"github.com/carded-mcp/carded/internal/textfile"
)

const (
	// maxFileBytes bounds a JSON file, which may hold many records.
	maxFileBytes = 32 << 20
	// A batch is passed on when it has so many records, or was read from so many bytes.
	batchRecords = 1000
	batchBytes   = 8 << 20
)

// format is how a file is read.
type format int

const (
	unread format = iota
	jsonFormat
	zipFormat
	yamlFormat
)

func formatOf(name string) format {
	switch strings.ToLower(path.Ext(name)) {
	case ".json", ".jsonl", ".ndjson":
		return jsonFormat
	case ".zip":
		return zipFormat
	case ".yaml", ".yml":
		return yamlFormat
	}
	return unread
}

// isHidden is true of what editors, git and macOS leave beside people's files.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") && name != ".." || name == "__MACOSX"
}

var errYAML = failed(CodeUnreadable, "YAML is not read: save the record as JSON")

// reading gathers records into batches.
type reading struct {
	Result
	keep  Keep
	batch []Found
	bytes int
}

func (r *reading) note(where string, err *Error) {
	r.Problems.add(Problem{err.Code, where, err.Message})
}

// file reads the records of a JSON file. It fails only if they cannot be kept.
func (r *reading) file(ctx context.Context, name string, content io.Reader) error {
	records, problem := recordsIn(content)
	if problem != nil {
		r.note(name, problem)
	}
	for _, text := range records {
		if err := r.record(ctx, name, text); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// record reads one record, and fails only if it cannot be kept.
func (r *reading) record(ctx context.Context, file string, text []byte) error {
	record, err := readRecord(text)
	if err != nil {
		r.note(cmp.Or(file, record.ID), failed(CodeBadRecord, "%v", err))
	}
	if record.ID == "" {
		return nil
	}
	r.batch, r.bytes = append(r.batch, Found{record, oneLine(file)}), r.bytes+len(text)
	if len(r.batch) < batchRecords && r.bytes < batchBytes {
		return nil
	}
	return r.flush(ctx)
}

func (r *reading) flush(ctx context.Context) error {
	batch := r.batch
	if len(batch) == 0 {
		return nil
	}
	r.batch, r.bytes, r.Records = batch[:0], 0, r.Records+len(batch)
	return r.keep(ctx, batch)
}

// recordsIn splits a file into records. It may hold one, a list, one to a line, or an API's
// answer. With a problem, it returns those that are whole.
func recordsIn(content io.Reader) (records []jsontext.Value, problem *Error) {
	text, err := io.ReadAll(io.LimitReader(content, maxFileBytes+1))
	if len(text) > maxFileBytes {
		return nil, errFileTooLarge
	}
	if err == nil {
		text, err = textfile.Decode(text)
	}
	if err != nil {
		return nil, unreadable(err)
	}
	values, err := valuesIn(bytes.ToValidUTF8(text, []byte("\uFFFD"))) // a summary in another encoding loses a letter, and not its record
	if err != nil {
		problem = failed(CodeBadJSON, "it is not whole JSON: %v", err)
	}
	for _, value := range values {
		var answer struct {
			Vulns []jsontext.Value `json:"vulns"`
		}
		if value.Kind() == '[' && json.Unmarshal(value, &answer.Vulns, lenient) == nil || json.Unmarshal(value, &answer, lenient) == nil && answer.Vulns != nil {
			records = append(records, answer.Vulns...)
		} else {
			records = append(records, value)
		}
	}
	return records, problem
}

var errFileTooLarge = failed(CodeTooLarge, "it is larger than %d MiB: split it, or use a zip", maxFileBytes>>20)

// lenient leaves the faults within one record to the reading of that record.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// valuesIn returns the JSON values in a text, which may have comments and trailing commas.
func valuesIn(text []byte) ([]jsontext.Value, error) {
	values, err := strictValuesIn(text)
	if err == nil {
		return values, nil
	}
	// Only a short text is tried as one with comments: that parser has no limit on depth.
	if len(text) <= maxCommentedBytes {
		if standard, failure := hujson.Standardize(append(bytes.Clone(text), '\n')); failure == nil {
			return strictValuesIn(standard)
		}
	}
	// If they are one to a line, a bad line costs only itself.
	for line := range bytes.Lines(text) {
		if value := jsontext.Value(bytes.TrimSpace(line)); bytes.HasPrefix(line, []byte("{")) && value.IsValid(lenient) {
			values = append(values, value)
		}
	}
	return values, err
}

const maxCommentedBytes = 256 << 10

func strictValuesIn(text []byte) ([]jsontext.Value, error) {
	var values []jsontext.Value
	for decoder := jsontext.NewDecoder(bytes.NewBuffer(text), lenient); ; {
		value, err := decoder.ReadValue()
		switch {
		case errors.Is(err, io.EOF) && len(values) == 0:
			return nil, errors.New("it is empty")
		case errors.Is(err, io.EOF):
			return values, nil
		case err != nil:
			return nil, err
		}
		values = append(values, value.Clone())
	}
}

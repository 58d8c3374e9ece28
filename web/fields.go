package web

import (
	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/jsonout"
)

// encodeField writes a value for a form to send back. Even a plain name needs it,
// because browsers change the line breaks and NUL characters in a field.
func encodeField[T any](value T) (string, error) {
	encoded, err := jsonout.Marshal(value)
	return string(card.PrintableJSON(encoded)), err
}

// decodeField reads what [encodeField] wrote.
func decodeField[T any](field string) (value T, err error) {
	if json.Unmarshal([]byte(field), &value) != nil {
		return value, errDamagedForm
	}
	return value, nil
}

// decodeFields reads the values of the ticked boxes of one name. None is an empty
// slice, and not nil.
func decodeFields[T any](fields []string) (values []T, err error) {
	values = make([]T, len(fields))
	for i := 0; i < len(fields) && err == nil; i++ {
		values[i], err = decodeField[T](fields[i])
	}
	return values, err
}

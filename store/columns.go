package store

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/internal/jsonout"
)

// asJSON is a query argument or scan target for a bytea column that holds JSON.
type asJSON[T any] struct{ value *T }

func jsonOf[T any](value *T) asJSON[T] { return asJSON[T]{value} }

// BytesValue implements [pgtype.BytesValuer].
func (j asJSON[T]) BytesValue() ([]byte, error) {
	return jsonout.Marshal(j.value)
}

// ScanBytes implements [pgtype.BytesScanner].
func (j asJSON[T]) ScanBytes(data []byte) error {
	if data == nil {
		return nil
	}
	return json.Unmarshal(data, j.value)
}

// nullableTime is a scan target that leaves the zero value for NULL.
type nullableTime struct{ value *time.Time }

// Scan implements [sql.Scanner].
func (n nullableTime) Scan(src any) error {
	*n.value, _ = src.(time.Time)
	return nil
}

// orNull turns a zero value into NULL.
func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// collect runs a query and reads each row with scan.
func collect[T any](ctx context.Context, q Queries, scan func(pgx.Row) (T, error), sql string, args ...any) ([]T, error) {
	rows, err := q.db.Query(ctx, sql, args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (T, error) { return scan(row) })
}

func scanString(row pgx.Row) (text string, err error) {
	err = row.Scan(&text)
	return text, err
}

func notFound(err error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return ErrNotFound
	}
	return err
}

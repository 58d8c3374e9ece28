//go:build !linux && !darwin

package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
)

var errPlatform = fmt.Errorf("%w: the embedded PostgreSQL does not run on %s; use --database-url",
	errors.ErrUnsupported, runtime.GOOS)

// Postgres is a running server, of which this platform has none.
type Postgres struct{}

// Start fails with [errors.ErrUnsupported].
func Start(context.Context, string, *slog.Logger) (*Postgres, error) { return nil, errPlatform }

// StartScratch fails with [errors.ErrUnsupported].
func StartScratch(context.Context, string, *slog.Logger) (*Postgres, error) { return nil, errPlatform }

// Attach fails with [errors.ErrUnsupported].
func Attach(context.Context, string, *slog.Logger) (*Postgres, error) { return nil, errPlatform }

// Programs returns the empty string.
func (*Postgres) Programs() string { return "" }

// FindPrograms fails with [errors.ErrUnsupported].
func FindPrograms(context.Context) (string, error) { return "", errPlatform }

// URL returns the empty string.
func (*Postgres) URL() string { return "" }

// Stop does nothing.
func (*Postgres) Stop() error { return nil }

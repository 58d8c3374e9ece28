//go:build !linux || !(amd64 || arm64)

package sandbox

import (
	"context"
	"errors"
)

func newBubblewrap(context.Context, *job) (jail, error) {
	return nil, errors.New("bubblewrap needs Linux on amd64 or arm64")
}

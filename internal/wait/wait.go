// Package wait pauses without outlasting a context.
package wait

import (
	"context"
	"time"
)

// Sleep returns after a time, or as soon as the context ends.
func Sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

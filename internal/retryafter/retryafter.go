// Package retryafter reads the Retry-After header.
package retryafter

import (
	"net/http"
	"strconv"
	"time"
)

// Pause returns the wait that a response's header asks for, in seconds or as a date,
// or zero. It measures a date by the sender's clock if it can, since ours may differ.
func Pause(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	until, err := http.ParseTime(value)
	if err != nil {
		seconds, _ := strconv.ParseUint(value, 10, 31) // 0 if malformed, the bound if too large
		return time.Duration(seconds) * time.Second
	}
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return max(until.Sub(now), 0)
}

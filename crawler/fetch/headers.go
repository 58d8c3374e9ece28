package fetch

import (
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/carded-mcp/carded/internal/retryafter"
)

const (
	// maxRetryAfter keeps a server from putting off its next inspection for ever.
	maxRetryAfter = 24 * time.Hour

	// maxValidatorBytes is far above any digest or date. Callers store validators.
	maxValidatorBytes = 512
)

// RetryAfter returns the pause that a 429 or 503 response asks for, in seconds
// or as a date, up to 24 hours. For any other response it returns 0.
func RetryAfter(resp *http.Response) time.Duration {
	if resp.StatusCode != http.StatusTooManyRequests && resp.StatusCode != http.StatusServiceUnavailable {
		return 0
	}
	return min(retryafter.Pause(resp.Header), maxRetryAfter)
}

// freshness returns how much longer a response may be reused. Of conflicting
// directives the most restrictive holds (RFC 9111, section 4.2.1).
func freshness(h http.Header) time.Duration {
	var lifetime time.Duration
	found := false
	for directive := range strings.SplitSeq(strings.Join(h.Values("Cache-Control"), ","), ",") {
		name, value, _ := strings.Cut(strings.TrimSpace(directive), "=")
		switch strings.ToLower(name) {
		case "no-cache", "no-store":
			return 0
		case "max-age":
			if d := seconds(strings.Trim(value, `"`)); !found || d < lifetime {
				lifetime, found = d, true
			}
		}
	}
	return max(lifetime-seconds(h.Get("Age")), 0)
}

// seconds reads a count of seconds. It returns 0 for a malformed one, and
// saturates rather than overflow (RFC 9111, section 1.2.2).
func seconds(s string) time.Duration {
	n, _ := strconv.ParseInt(s, 10, 64) // 0 if malformed, the nearest bound if out of range
	return time.Duration(min(max(n, 0), math.MaxInt32)) * time.Second
}

// validator returns s if it is fit to store and to send back, and otherwise "".
func validator(s string) string {
	if len(s) > maxValidatorBytes || strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' }) {
		return ""
	}
	return s
}

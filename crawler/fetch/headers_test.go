package fetch

import (
	"math"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestRetryAfter(t *testing.T) {
	const date = "Mon, 02 Jan 2006 15:00:00 GMT"
	for _, tc := range []struct {
		status      int
		value, date string
		want        time.Duration
	}{
		{429, "120", "", 2 * time.Minute},
		{503, "Mon, 02 Jan 2006 16:00:00 GMT", date, time.Hour},
		{503, date, "", 0},
		{503, "Fri, 31 Dec 9999 23:59:59 GMT", "", maxRetryAfter},
		{429, "99999999999999999999999", "", maxRetryAfter},
		{429, "-5", "", 0},
		{429, "soon", "", 0},
		{200, "120", "", 0},
	} {
		resp := &http.Response{StatusCode: tc.status, Header: http.Header{"Retry-After": {tc.value}, "Date": {tc.date}}}
		if got := RetryAfter(resp); got != tc.want {
			t.Errorf("%d with %q = %v, want %v", tc.status, tc.value, got, tc.want)
		}
	}
}

func TestFreshness(t *testing.T) {
	for _, tc := range []struct {
		lines, age string
		want       time.Duration
	}{
		{"", "", 0},
		{`public, Max-Age="60"`, "", time.Minute},
		{"max-age=60", "20", 40 * time.Second},
		{"max-age=60", "90", 0},
		{"max-age=60", "-90", time.Minute},
		{"max-age=60, no-cache", "", 0},
		{"max-age=60\nno-store", "", 0},
		{"max-age=0, max-age=60", "", 0},
		{"s-maxage=60", "", 0},
		{"max-age=99999999999999999999", "", math.MaxInt32 * time.Second},
	} {
		if got := freshness(http.Header{"Cache-Control": strings.Split(tc.lines, "\n"), "Age": {tc.age}}); got != tc.want {
			t.Errorf("%q at age %q = %v, want %v", tc.lines, tc.age, got, tc.want)
		}
	}
}

func TestUnfitValidatorsAreDropped(t *testing.T) {
	for _, s := range []string{"\"\xff\"", "a\x00", strings.Repeat("a", maxValidatorBytes+1)} {
		if got := validator(s); got != "" {
			t.Errorf("kept %q", got)
		}
	}
}

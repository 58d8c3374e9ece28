package apiclient_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/trust"
)

// script answers requests in turn, and repeats its last answer. An answer is "down", or a
// status and then a header's line or a body. The tests run on synctest's clock.
type script struct {
	answers []string
	times   []time.Time
}

var errDown = errors.New("down")

func (s *script) RoundTrip(*http.Request) (*http.Response, error) {
	answer := s.answers[min(len(s.times), len(s.answers)-1)]
	s.times = append(s.times, time.Now())
	code, rest, _ := strings.Cut(answer, " ")
	status, err := strconv.Atoi(code)
	if err != nil {
		return nil, errDown
	}
	w := httptest.NewRecorder()
	w.Header().Set("Date", "Mon, 01 Jan 1990 00:00:00 GMT")
	if name, value, isHeader := strings.Cut(rest, ": "); isHeader {
		w.Header().Set(name, value)
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, rest)
	return w.Result(), nil
}

func (s *script) client(retry apiclient.Retry) *apiclient.OrgClient {
	return apiclient.Client{URL: "http://registry.invalid", HTTP: &http.Client{Transport: s}, Retry: retry}.In("acme")
}

func (s *script) took() time.Duration { return s.times[len(s.times)-1].Sub(s.times[0]) }

type operation func(context.Context, *apiclient.OrgClient) error

func read(ctx context.Context, c *apiclient.OrgClient) error { return second(c.Policy(ctx)) }

func write(ctx context.Context, c *apiclient.OrgClient) error {
	return second(c.CreateToken(ctx, v1.TokenRequest{}))
}

func report(ctx context.Context, c *apiclient.OrgClient) error {
	return second(c.Report(ctx, trust.HostReport{}))
}

func importing(ctx context.Context, c *apiclient.OrgClient) error {
	return second(c.Import(ctx, v1.ImportRequest{}))
}

func second[T any](_ T, err error) error { return err }

const ok = "200 {}"

func TestWhatIsRepeated(t *testing.T) {
	for name, test := range map[string]struct {
		operation operation
		answers   []string
		requests  int
		succeeds  bool
	}{
		"a read, through failures":          {read, []string{"down", "503", ok}, 3, true},
		"a read that breaks off":            {read, []string{`200 {"text":`, ok}, 2, true},
		"no read that is refused":           {read, []string{"404", ok}, 1, false},
		"no read with a bad token":          {read, []string{"429 WWW-Authenticate: Bearer", ok}, 1, false},
		"nothing after too long a pause":    {read, []string{"429 Retry-After: 60", ok}, 1, false},
		"nor after one beyond all numbers":  {read, []string{"429 Retry-After: 99999999999999999999", ok}, 1, false},
		"a write that was rate-limited":     {write, []string{"429", ok}, 2, true},
		"no write without an answer":        {write, []string{"down", ok}, 1, false},
		"no write that failed":              {write, []string{"503 Retry-After: 1", ok}, 1, false},
		"no write whose answer breaks off":  {write, []string{"201 {", ok}, 1, false},
		"a report":                          {report, []string{"500", ok}, 2, true},
		"an import, six times":              {importing, []string{ok, "down"}, 1 + 6, false},
		"an import, through a long limit":   {importing, []string{ok, "429 Retry-After: 60", ok}, 1 + 2, true},
		"an import to no registry, briefly": {importing, []string{"down"}, 3, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := &script{answers: test.answers}
			if err := test.operation(t.Context(), s.client(apiclient.Interactive)); (err == nil) != test.succeeds || len(s.times) != test.requests {
				t.Errorf("%s: got %v after %d requests, want %d", name, err, len(s.times), test.requests)
			}
		})
	}
}

func TestAPauseIsAsLongAsAsked(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"7":                             7 * time.Second,
		"Mon, 01 Jan 1990 00:00:09 GMT": 9 * time.Second, // by the registry's clock, which is not ours
		"86400":                         5 * time.Minute,
	} {
		synctest.Test(t, func(t *testing.T) {
			s := &script{answers: []string{"503 Retry-After: " + value, ok}}
			if err := read(t.Context(), s.client(apiclient.Background)); err != nil || s.took() != want {
				t.Errorf("%s: got %v after %v, want %v", value, err, s.took(), want)
			}
		})
	}
}

func TestAPersonSoonLearnsThatNoRegistryRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &script{answers: []string{"down"}}
		if err := read(t.Context(), s.client(apiclient.Interactive)); !errors.Is(err, errDown) || s.took() > 1200*time.Millisecond {
			t.Errorf("got %v after %v", err, s.took())
		}
	})
}

func TestOnlyForeverOutlastsARefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answers := []string{"401", "401", ok}
		if err := read(t.Context(), (&script{answers: answers}).client(apiclient.Background)); !apiclient.HasStatus(err, http.StatusUnauthorized) {
			t.Errorf("in the background: got %v", err)
		}
		if err := read(t.Context(), (&script{answers: answers}).client(apiclient.Forever)); err != nil {
			t.Errorf("forever: got %v", err)
		}
	})
}

func TestAPauseEndsWithTheContextOrAWake(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, s, wake := time.Now(), &script{answers: []string{"503 Retry-After: 100"}}, make(chan struct{})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		time.AfterFunc(time.Second, func() { wake <- struct{}{} })
		err := read(ctx, s.client(apiclient.Forever.WakingOn(wake)))
		if !errors.Is(err, context.DeadlineExceeded) || !apiclient.HasStatus(err, http.StatusServiceUnavailable) {
			t.Errorf("got %v, want both the deadline and the refusal", err)
		}
		if s.took() != time.Second || time.Since(start) != time.Minute {
			t.Errorf("the last attempt came after %v, and the end after %v", s.took(), time.Since(start))
		}
	})
}

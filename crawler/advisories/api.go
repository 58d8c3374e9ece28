package advisories

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/package-url/packageurl-go"

	"github.com/carded-mcp/carded/card/advisory"
	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/internal/jsonout"
)

// The limits of asking an API.
const (
	// maxQueries is the most that OSV takes in one batch.
	maxQueries = 1000
	// maxNameBytes is npm's limit. A longer name is no package's, and could fail its batch.
	maxNameBytes   = 214
	maxPages       = 100
	maxAnswerBytes = 32 << 20
	answerTimeout  = 30 * time.Second
)

// API is a service that speaks OSV's API. It is safe for concurrent use.
type API struct {
	client *http.Client
	// base ends before /v1.
	base url.URL
}

func newAPI(client *http.Client, address *url.URL) *API {
	base := *address
	for _, suffix := range []string{"/", "/querybatch", "/query", "/v1"} {
		base.Path, base.RawPath = strings.TrimSuffix(base.Path, suffix), ""
	}
	return &API{client, base}
}

type query struct {
	Package struct {
		Name      string `json:"name"`
		Ecosystem string `json:"ecosystem"`
	} `json:"package"`
	PageToken string `json:"page_token,omitempty"`
}

// queryFor reports false for a package that the API cannot know.
func queryFor(name string) (q query, ok bool) {
	purl, err := packageurl.FromString(name)
	q.Package.Name, q.Package.Ecosystem = strings.TrimPrefix(purl.Namespace+"/"+purl.Name, "/"), ecosystems[purl.Type]
	return q, err == nil && q.Package.Ecosystem != "" && len(q.Package.Name) <= maxNameBytes
}

// page is the answer to one query.
type page[T any] struct {
	Vulns         []T    `json:"vulns"`
	NextPageToken string `json:"next_page_token"`
}

// mention is all that a batch says of an advisory.
type mention struct {
	ID       string `json:"id"`
	Modified string `json:"modified"`
}

// Held returns, by package, the records that the caller has kept from this API.
type Held func(ctx context.Context, names []string) (map[string][]advisory.Record, error)

// Ask passes on what is new about the packages with some [launch.Package.Name]s. It sends no version.
func (a *API) Ask(ctx context.Context, names []string, held Held, keep Keep) (Result, error) {
	r := reading{keep: keep}
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, known := queryFor(name)
		return !known
	})
	answered := map[string]bool{}
	var failure error
	for batch := range slices.Chunk(names, maxQueries) {
		err := a.askBatch(ctx, &r, batch, held, answered)
		if err != nil && !isAboutOneQuery(err) {
			failure = err
			break
		}
		failure = cmp.Or(failure, err)
	}
	if err := r.flush(ctx); err != nil { // what came before a failure still counts
		failure = err
	}
	if _, isSources := errors.AsType[*Error](failure); failure != nil && !isSources {
		clear(answered) // their records may not have been kept
	}
	r.Unanswered = slices.DeleteFunc(names, func(name string) bool { return answered[name] })
	return r.Result, failure
}

// askBatch goes on past a package that the API fails on, so that one does not hide the rest.
func (a *API) askBatch(ctx context.Context, r *reading, names []string, held Held, answered map[string]bool) (failure error) {
	mentions, err := a.mentions(ctx, names)
	if err != nil {
		return err
	}
	records, err := held(ctx, names)
	if err != nil {
		return err
	}
	for i, name := range names {
		err := a.update(ctx, r, name, mentions[i], records[name])
		if err != nil && !isAboutOneQuery(err) {
			return err
		}
		answered[name], failure = err == nil, cmp.Or(failure, err)
	}
	return failure
}

func isAboutOneQuery(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && (e.Code == CodeBadAnswer || e.Code == CodeTooLarge || e.status != 0 && e.status != http.StatusTooManyRequests && e.status != http.StatusServiceUnavailable)
}

// mentions returns, for each package, the advisories that the API lists for it.
func (a *API) mentions(ctx context.Context, names []string) ([][]mention, error) {
	all, places, queries := make([][]mention, len(names)), make([]int, len(names)), make([]query, len(names))
	for i, name := range names {
		places[i] = i
		queries[i], _ = queryFor(name)
	}
	for range maxPages {
		var answer struct {
			Results []page[mention] `json:"results"`
		}
		if err := a.post(ctx, "querybatch", map[string][]query{"queries": queries}, &answer); err != nil {
			return nil, err
		}
		if len(answer.Results) != len(queries) {
			return nil, failed(CodeBadAnswer, "it gave %d results for %d queries", len(answer.Results), len(queries))
		}
		unfinished := 0
		for i, result := range answer.Results {
			all[places[i]] = append(all[places[i]], result.Vulns...)
			if result.NextPageToken != "" {
				places[unfinished], queries[unfinished] = places[i], query{queries[i].Package, result.NextPageToken}
				unfinished++
			}
		}
		if unfinished == 0 {
			return all, nil
		}
		queries = queries[:unfinished]
	}
	return nil, errTooManyPages
}

var errTooManyPages = failed(CodeTooLarge, "its answer has more than %d pages", maxPages)

// update fetches what has changed about one package. An API stops listing what is withdrawn, as
// does one that has lost its data, so a record that is not listed is asked for by its id.
func (a *API) update(ctx context.Context, r *reading, name string, listed []mention, held []advisory.Record) error {
	isNews := func(m mention) bool {
		modified, err := time.Parse(time.RFC3339, m.Modified)
		// Malware is rare, and is read again whatever its time says.
		return err != nil || !slices.ContainsFunc(held, func(h advisory.Record) bool {
			return h.ID == m.ID && h.Modified.Equal(modified) && !h.Malware && !h.Partial
		})
	}
	if slices.ContainsFunc(listed, isNews) {
		if err := a.query(ctx, r, name); err != nil {
			return err
		}
	}
	for _, record := range held {
		if slices.ContainsFunc(listed, func(m mention) bool { return m.ID == record.ID }) {
			continue
		}
		var text jsontext.Value
		err := a.call(ctx, http.MethodGet, "vulns/"+record.ID, nil, &text)
		if refusal, ok := errors.AsType[*Error](err); ok && refusal.status == http.StatusNotFound {
			r.note(record.ID, failed(CodeVanished, "the API no longer has it, and has not withdrawn it, so it stays in force"))
			continue
		}
		if err == nil {
			err = r.record(ctx, "", text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// query reads all of a package's records.
func (a *API) query(ctx context.Context, r *reading, name string) error {
	q, _ := queryFor(name)
	for range maxPages {
		var answer page[jsontext.Value]
		if err := a.post(ctx, "query", q, &answer); err != nil {
			return err
		}
		for _, text := range answer.Vulns {
			if err := r.record(ctx, "", text); err != nil {
				return err
			}
		}
		q.PageToken = answer.NextPageToken
		if q.PageToken == "" {
			return nil
		}
	}
	return errTooManyPages
}

func (a *API) post(ctx context.Context, route string, question, answer any) error {
	body, err := jsonout.Marshal(question)
	if err != nil {
		return err
	}
	return a.call(ctx, http.MethodPost, route, body, answer)
}

func (a *API) call(ctx context.Context, method, route string, body []byte, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, a.base.JoinPath("v1", route).String(), bytes.NewReader(body))
	if err != nil {
		return fetchFailed(err)
	}
	request.Header = http.Header{"Accept": {"application/json"}, "Content-Type": {"application/json"}}
	response, err := a.client.Do(request)
	if err != nil {
		return fetchFailed(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return refused(response.StatusCode, fetch.RetryAfter(response))
	}
	text, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswerBytes))
	if err != nil {
		return fetchFailed(err)
	}
	if json.Unmarshal(text, answer, lenient) != nil {
		return failed(CodeBadAnswer, "its answer is not that of an OSV API")
	}
	return nil
}

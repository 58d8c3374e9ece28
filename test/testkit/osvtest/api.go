package osvtest

import (
	"cmp"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// API serves records on loopback, one to a page. Like OSV, it gives a withdrawn one only by its id.
type API struct {
	URL string

	mu       sync.Mutex
	records  map[string]Record
	status   int
	asked    map[string]bool
	requests int
}

// NewAPI starts an API with some records.
func NewAPI(tb testing.TB, records ...Record) *API {
	a := &API{records: map[string]Record{}, asked: map[string]bool{}}
	a.Put(records...)
	server := httptest.NewServer(a)
	tb.Cleanup(server.Close)
	a.URL = server.URL
	return a
}

// Put adds or replaces records.
func (a *API) Put(records ...Record) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, r := range records {
		a.records[r.ID] = r
	}
}

// Forget drops every record.
func (a *API) Forget() {
	a.mu.Lock()
	defer a.mu.Unlock()
	clear(a.records)
}

// Fail answers every request with a status, until that is set to 0.
func (a *API) Fail(status int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.status = status
}

// Asked returns, sorted, the names that it has been asked about, and the number of requests.
func (a *API) Asked() (names []string, requests int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Sorted(maps.Keys(a.asked)), a.requests
}

type query struct {
	Package struct {
		Name      string `json:"name"`
		Ecosystem string `json:"ecosystem"`
	} `json:"package"`
	PageToken string `json:"page_token"`
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.requests++
	var body struct {
		query
		Queries []query `json:"queries"`
	}
	record, found := a.records[strings.TrimPrefix(r.URL.Path, "/v1/vulns/")]
	switch {
	case a.status != 0:
		w.WriteHeader(a.status)
	case found:
		_, _ = w.Write(record.JSON())
	case r.Method != http.MethodPost || json.UnmarshalRead(r.Body, &body) != nil:
		http.NotFound(w, r)
	case r.URL.Path == "/v1/query":
		_ = json.MarshalWrite(w, a.page(body.query, func(r Record) any { return jsontext.Value(r.JSON()) }))
	case r.URL.Path == "/v1/querybatch":
		var results []object
		for _, q := range body.Queries {
			results = append(results, a.page(q, func(r Record) any { return object{"id": r.ID, "modified": r.modified()} }))
		}
		_ = json.MarshalWrite(w, object{"results": results})
	default:
		http.NotFound(w, r)
	}
}

func (a *API) page(q query, show func(Record) any) object {
	a.asked[q.Package.Name] = true
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(a.records)), func(id string) bool {
		r := a.records[id]
		return r.Withdrawn || r.Name != q.Package.Name || cmp.Or(r.Ecosystem, "npm") != q.Package.Ecosystem
	})
	answer := object{}
	at, _ := strconv.Atoi(q.PageToken) // none is the first page
	if at < len(ids) {
		answer["vulns"] = []any{show(a.records[ids[at]])}
	}
	if at+1 < len(ids) {
		answer["next_page_token"] = strconv.Itoa(at + 1)
	}
	return answer
}

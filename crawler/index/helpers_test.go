package index_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/crawler/index"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/test/testkit/indextest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/verify"
)

var (
	acme     = sigstoretest.GitHubWorkflow("acme/mcp", "refs/tags/v1.0.0")
	stranger = sigstoretest.GitHubWorkflow("stranger/mcp", "refs/heads/main")
	monday   = time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)
)

// noDNS knows no name.
type noDNS struct{}

func (noDNS) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) { return nil, nil }

// confined allows the default networks, which are the public ones, yet can dial only loopback.
func confined(t testing.TB) fetch.Config {
	return fetch.Config{
		Resolver: noDNS{},
		Proxy:    func(*http.Request) (*url.URL, error) { return nil, nil },
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			if !netip.MustParseAddrPort(address).Addr().IsLoopback() {
				t.Errorf("the guard let a connection to %s through", address)
				return nil, errors.New("not dialled")
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		},
	}
}

// open returns the indexes of one setting, which trust the Sigstore of front.
func open(t testing.TB, front *indextest.Front, setting string) *index.Indexes {
	return openWith(t, front, setting, confined(t))
}

func openWith(t testing.TB, front *indextest.Front, setting string, cfg fetch.Config) *index.Indexes {
	t.Helper()
	root := filepath.Join(t.TempDir(), "root.json")
	if err := os.WriteFile(root, front.Sigstore.TrustedRoot(), 0o600); err != nil {
		t.Fatal(err)
	}
	settings := must(index.ParseSettings([]string{setting}, func(string) string { return "" }))
	return must(index.New(settings, fetch.New(cfg), must(verify.New(verify.Config{RootFiles: []string{root}}))))
}

func must[T any](value T, err error) T { return indextest.Must(value, err) }

func purl(text string) launch.Package { return must(launch.ParsePackage(text)) }

func check[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

// codeOf is the code of the error's problem, or else what there was in its place.
func codeOf[T any](_ T, err error) string {
	if e, ok := errors.AsType[*index.Error](err); ok {
		return e.Problem.Code
	}
	return fmt.Sprintf("no problem, but %v", err)
}

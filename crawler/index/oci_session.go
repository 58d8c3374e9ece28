package index

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/launch"
)

// oci reads an image registry. go-containerregistry signs in. Its client above that is
// not used, because it retries by itself, drops Retry-After and keeps a failed sign-in for good.
type oci struct {
	*remote
	guarded http.RoundTripper

	mu sync.Mutex
	// sessions are by repository, so that a check need not sign in again.
	sessions map[string]http.RoundTripper
}

const maxSessions = 10_000

func newOCI(from *remote) *oci {
	return &oci{remote: from, guarded: from.web.HTTP().Transport, sessions: map[string]http.RoundTripper{}}
}

type ociAnswer struct {
	// missing means that the status was 404. Any other but 200 is an error.
	missing bool
	header  http.Header
	body    []byte
}

// ask requests a path below the image's repository.
func (o *oci) ask(ctx context.Context, method string, pkg launch.Package, path, accept string) (ociAnswer, error) {
	image, err := reference.ParseNormalizedNamed(pkg.IndexName())
	if err != nil {
		return ociAnswer{}, o.noSuchPackage(pkg)
	}
	repository, what := reference.Path(image), card.Quote(pkg.IndexName())
	ctx, cancel := context.WithTimeout(ctx, documentTimeout)
	defer cancel()
	session, err := o.session(ctx, repository)
	if err != nil {
		return ociAnswer{}, o.explain(err, what)
	}
	req, err := http.NewRequestWithContext(ctx, method, o.URL()+"/v2/"+repository+"/"+path, nil)
	if err != nil {
		return ociAnswer{}, ErrorOf(err)
	}
	req.Header.Set("Accept", accept)
	resp, err := (&http.Client{Transport: session}).Do(req)
	if err != nil {
		return ociAnswer{}, o.explain(err, what)
	}
	defer resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusNotFound:
		return ociAnswer{missing: true}, nil
	case http.StatusOK:
		body, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxValueBytes))
		if err != nil {
			return ociAnswer{}, ErrorOf(err)
		}
		return ociAnswer{header: resp.Header, body: body}, nil
	}
	// The registry may have changed how to sign in.
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.sessions, repository)
	return ociAnswer{}, o.failure(resp.StatusCode, 0, what)
}

// explain drops the library's words, which quote URLs and what the registry wrote.
func (o *oci) explain(err error, what string) *Error {
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		return o.failure(refusal.StatusCode, 0, what)
	}
	return malformed(err, ProblemRefused, "the oci index asks for a way of signing in that is not usable")
}

func (o *oci) session(ctx context.Context, repository string) (http.RoundTripper, error) {
	o.mu.Lock()
	session := o.sessions[repository]
	o.mu.Unlock()
	if session != nil {
		return session, nil
	}
	registry, err := name.NewRegistry(o.url.Host)
	if err != nil {
		return nil, err
	}
	session, err = transport.NewWithContext(ctx, registry, o.authenticator(), o, []string{registry.Repo(repository).Scope(transport.PullScope)})
	if err != nil {
		return nil, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.sessions) >= maxSessions {
		clear(o.sessions)
	}
	o.sessions[repository] = session
	return session, nil
}

func (o *oci) authenticator() authn.Authenticator {
	user, password, hasPassword := strings.Cut(*o.credential, ":")
	switch {
	case hasPassword:
		return &authn.Basic{Username: user, Password: password}
	case user != "":
		return &authn.Bearer{Token: user}
	}
	return authn.Anonymous
}

// RoundTrip lies beneath the library. It uses the scheme that the operator named, where the
// library would guess, and fails on what the library would lose or should not act on.
func (o *oci) RoundTrip(req *http.Request) (*http.Response, error) {
	atIndex := req.URL.Host == o.url.Host
	if atIndex {
		req = req.Clone(req.Context())
		req.URL.Scheme = o.url.Scheme
	}
	resp, err := o.guarded.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	// Only the index may say where its credential is to be sent.
	strangerAsks := resp.StatusCode == http.StatusUnauthorized && !atIndex
	if strangerAsks || resp.StatusCode == http.StatusTooManyRequests || resp.StatusCode >= http.StatusInternalServerError {
		_ = resp.Body.Close()
		return nil, o.failure(resp.StatusCode, fetch.RetryAfter(resp), "an image")
	}
	return resp, nil
}

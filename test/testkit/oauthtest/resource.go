package oauthtest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
)

const metadataPath = "/.well-known/oauth-protected-resource"

// Protection is what a test can change about a protected server.
type Protection struct {
	// Issuers are named in the metadata, and their tokens are taken.
	Issuers []*Issuer
	// Path is that of the resource which the metadata names: by default /mcp, and / for the origin.
	Path string
	// Advertised scopes are in the metadata. Required ones are in the challenge, and a token needs them all.
	Advertised, Required []string
	// Unnamed leaves the metadata's URL out of the challenge.
	Unnamed bool
}

// Resource is a handler for a whole site. It serves its metadata (RFC 9728), and passes
// any other request on if it has a good token.
type Resource struct {
	next http.Handler

	mu         sync.Mutex
	protection Protection
}

// Protect puts a handler behind the issuer, and requires some scopes.
func (i *Issuer) Protect(next http.Handler, required ...string) *Resource {
	return &Resource{next: next, protection: Protection{Issuers: []*Issuer{i}, Advertised: required, Required: required}}
}

// Change edits the protection.
func (p *Resource) Change(edit func(*Protection)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit(&p.protection)
}

func (p *Resource) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	now := p.protection
	p.mu.Unlock()
	site, path := "http://"+r.Host, strings.TrimSuffix(cmp.Or(now.Path, "/mcp"), "/")
	if r.TLS != nil {
		site = "https://" + r.Host
	}
	switch {
	case r.URL.Path == metadataPath+path:
		var issuers []string
		for _, issuer := range now.Issuers {
			issuers = append(issuers, issuer.URL)
		}
		answer(w, http.StatusOK, object{"resource": site + path, "authorization_servers": issuers, "scopes_supported": now.Advertised})
	case strings.HasPrefix(r.URL.Path, "/.well-known/"):
		http.NotFound(w, r)
	default:
		status, code := now.judge(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), site+path)
		if status == http.StatusOK {
			p.next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", now.challenge(code, site+metadataPath+path))
		w.WriteHeader(status)
	}
}

func (p Protection) judge(token, resource string) (status int, code string) {
	for _, issuer := range p.Issuers {
		scopes, valid := issuer.scopesOf(token, resource)
		if valid && slices.ContainsFunc(p.Required, func(scope string) bool { return !slices.Contains(scopes, scope) }) {
			return http.StatusForbidden, "insufficient_scope"
		} else if valid {
			return http.StatusOK, ""
		}
	}
	return http.StatusUnauthorized, "invalid_token"
}

func (p Protection) challenge(code, metadataURL string) string {
	challenge := fmt.Sprintf("Bearer error=%q", code)
	if len(p.Required) > 0 {
		challenge += fmt.Sprintf(", scope=%q", strings.Join(p.Required, " "))
	}
	if !p.Unnamed {
		challenge += fmt.Sprintf(", resource_metadata=%q", metadataURL)
	}
	return challenge
}

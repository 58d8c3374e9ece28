package mcptest

import (
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The handlers accept any Host, so that a test can reach them on loopback under
// the name of a real site.

// Stateful serves Streamable HTTP with sessions, up to protocol version
// 2025-11-25, and answers with event streams.
func (s *Server) Stateful() http.Handler {
	return mcp.NewStreamableHTTPHandler(s.forRequest, &mcp.StreamableHTTPOptions{DisableLocalhostProtection: true})
}

// Stateless serves Streamable HTTP without sessions, which offers protocol
// version 2026-07-28 too, and answers with JSON.
func (s *Server) Stateless() http.Handler {
	return mcp.NewStreamableHTTPHandler(s.forRequest, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, DisableLocalhostProtection: true,
	})
}

// SSE serves the deprecated HTTP+SSE transport. Its post-back URL has the same path.
func (s *Server) SSE() http.Handler {
	return mcp.NewSSEHandler(s.forRequest, &mcp.SSEOptions{DisableLocalhostProtection: true})
}

func (s *Server) forRequest(*http.Request) *mcp.Server { return s.sdk() }

// SignIn lets only the bearer of token through to next; an empty token lets no
// one through. All others get a 401 with challenge, if any, as its
// WWW-Authenticate header, such as `Bearer scope="read"`.
func SignIn(next http.Handler, token, challenge string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if token != "" && r.Header.Get("Authorization") == "Bearer "+token {
			next.ServeHTTP(w, r)
			return
		}
		if challenge != "" {
			w.Header().Set("WWW-Authenticate", challenge)
		}
		http.Error(w, "sign in first", http.StatusUnauthorized)
	})
}

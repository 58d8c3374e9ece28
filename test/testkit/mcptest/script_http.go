package mcptest

import (
	"cmp"
	"crypto/rand"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
)

const sessionHeader = "Mcp-Session-Id"

// Restart forgets every session.
func (s *Script) Restart() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.sessions)
}

// ServeHTTP serves Streamable HTTP, without a stream of its own.
func (s *Script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // half a body is no JSON
	request, err := readRequest(body)
	if r.Method != http.MethodPost || err != nil {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	offered, known := s.session(w, r, request)
	if !known {
		w.WriteHeader(s.ForgottenStatus)
		_, _ = io.WriteString(w, `{"jsonrpc":"2.0","error":{"code":-32000,"message":"Bad Request: No valid session ID provided"},"id":null}`)
		return
	}
	switch response := s.respond(request, offered); {
	case !request.isCall():
		w.WriteHeader(http.StatusAccepted)
	case response == "":
		w.Header().Set("Content-Type", "text/event-stream")
		_ = http.NewResponseController(w).Flush() // the client may have left
		<-r.Context().Done()
	default:
		w.Header().Set("Content-Type", cmp.Or(s.ContentType, "application/json"))
		_, _ = io.WriteString(w, response)
	}
}

// session starts or finds a request's session, and returns what its client offered.
func (s *Script) session(w http.ResponseWriter, r *http.Request, request Request) (offered string, known bool) {
	if s.ForgottenStatus == 0 || request.Modern() {
		return string(request.Params.Capabilities), true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	id := r.Header.Get(sessionHeader)
	if request.Method == "initialize" {
		if s.sessions == nil {
			s.sessions = map[string]string{}
		}
		id = rand.Text()
		s.sessions[id] = string(request.Params.Capabilities)
		w.Header().Set(sessionHeader, id)
	}
	offered, known = s.sessions[id]
	return offered, known
}

// Balancer spreads requests over replicas in turn, but for those that bring back its cookie.
func Balancer(replicas ...http.Handler) http.Handler {
	var turn atomic.Int64
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var replica int
		if cookie, err := r.Cookie("replica"); err == nil {
			replica, _ = strconv.Atoi(cookie.Value) // it is ours
		} else {
			replica = int(turn.Add(1)) % len(replicas)
			http.SetCookie(w, &http.Cookie{Name: "replica", Value: strconv.Itoa(replica), Path: "/", HttpOnly: true})
		}
		replicas[replica].ServeHTTP(w, r)
	})
}

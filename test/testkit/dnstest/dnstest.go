// Package dnstest is a name server on loopback that has only TXT records.
package dnstest

import (
	"context"
	"net"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

// Server answers over UDP.
type Server struct {
	conn net.PacketConn

	mu      sync.Mutex
	records map[string][][]string
}

// Start starts a server with no records, which lasts as long as the test.
func Start(t testing.TB) *Server {
	t.Helper()
	conn, err := new(net.ListenConfig).ListenPacket(t.Context(), "udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	s := &Server{conn: conn, records: map[string][][]string{}}
	go s.serve()
	return s
}

// AddTXT adds one record, made of some strings, at a name.
func (s *Server) AddTXT(name string, parts ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.records[name] = append(s.records[name], parts)
}

// Resolver returns one that asks this server, and no other.
func (s *Server) Resolver() *net.Resolver {
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "udp", s.conn.LocalAddr().String())
	}}
}

func (s *Server) serve() {
	for packet := make([]byte, 1500); ; {
		size, from, err := s.conn.ReadFrom(packet)
		if err != nil {
			return
		}
		var query dnsmessage.Message
		if query.Unpack(packet[:size]) != nil || len(query.Questions) != 1 {
			continue
		}
		if answer, err := s.answer(query).Pack(); err == nil {
			_, _ = s.conn.WriteTo(answer, from) // the resolver asks again
		}
	}
}

func (s *Server) answer(query dnsmessage.Message) *dnsmessage.Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := query.Questions[0].Name
	answer := &dnsmessage.Message{Header: dnsmessage.Header{ID: query.ID, Response: true, Authoritative: true}, Questions: query.Questions}
	for _, parts := range s.records[strings.TrimSuffix(name.String(), ".")] {
		answer.Answers = append(answer.Answers, dnsmessage.Resource{
			Header: dnsmessage.ResourceHeader{Name: name, Class: dnsmessage.ClassINET}, Body: &dnsmessage.TXTResource{TXT: parts},
		})
	}
	if answer.Answers == nil {
		answer.RCode = dnsmessage.RCodeNameError
	}
	return answer
}

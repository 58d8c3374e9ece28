//go:build linux || darwin

package faults

import (
	"bytes"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// A link is the network between a replica and PostgreSQL. It fails as networks
// do: a connection falls silent for good, and neither end is told.
type link struct {
	url string

	mu       sync.Mutex
	database string
	wires    []*wire
	down     bool
	trigger  []byte
}

type wire struct {
	client, server net.Conn
	silent         atomic.Bool
}

func newLink(t *testing.T, database string) *link {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	noError(t, err)
	u, err := url.Parse(database)
	noError(t, err)
	u.Host, u.RawQuery = listener.Addr().String(), "sslmode=disable"
	l := &link{url: u.String(), database: database}
	done := make(chan struct{})
	go func() {
		defer close(done)
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if l.join(client) != nil {
				client.Close()
			}
		}
	}()
	t.Cleanup(func() {
		listener.Close()
		<-done
		for _, w := range l.wires {
			w.close()
		}
	})
	return l
}

func (l *link) join(client net.Conn) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	config, err := pgconn.ParseConfig(l.database)
	if err != nil {
		return err
	}
	network, address := pgconn.NetworkAddress(config.Host, config.Port)
	server, err := net.Dial(network, address)
	if err != nil {
		return err
	}
	w := &wire{client: client, server: server}
	w.silent.Store(l.down)
	l.wires = append(l.wires, w)
	go l.carry(w, client, server)
	go l.carry(w, server, client)
	return nil
}

func (l *link) carry(w *wire, from, to net.Conn) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if l.triggered(buffer[:n]) {
			w.silent.Store(true)
		}
		if w.silent.Load() {
			return
		}
		if _, failed := to.Write(buffer[:n]); err != nil || failed != nil {
			w.close()
			return
		}
	}
}

func (w *wire) close() {
	w.client.Close()
	w.server.Close()
}

func (l *link) triggered(data []byte) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.trigger != nil && bytes.Contains(data, l.trigger)
}

// cutAt silences each connection at the moment that it carries a text.
func (l *link) cutAt(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trigger = []byte(text)
}

// cut silences every connection, and those made before the next mend.
func (l *link) cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.down = true
	for _, w := range l.wires {
		w.silent.Store(true)
	}
}

// reset tells both ends that their connections are gone.
func (l *link) reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range l.wires {
		w.close()
	}
}

// mend lets new connections through to a database.
func (l *link) mend(database string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.down, l.database = false, database
}

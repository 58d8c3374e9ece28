//go:build linux || darwin

package embedded

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	superuser = "carded"
	// port only names the socket. Nothing listens on TCP.
	port       = "5432"
	socketName = ".s.PGSQL." + port
	// maxSocketPath is what fits a socket address on macOS. Linux takes 107.
	maxSocketPath = 103
)

// The socket is in the cluster's folder, which is private already. That is the
// server's working directory, so the length of its path is no matter there.
var socketArgs = []string{
	"--listen_addresses=",
	"--port=" + port,
	"--unix_socket_directories=.",
	"--unix_socket_permissions=0700",
}

// A socket is a client's way to the server's socket.
type socket struct {
	dir string
	// release is nil unless dir is an alias.
	release func() error
}

// socketIn returns a way to the socket in dir: dir itself if a client can use
// that, or else a short alias.
func socketIn(dir string) (socket, error) {
	// Clients read a comma as the start of another host.
	if len(filepath.Join(dir, socketName)) <= maxSocketPath && !strings.Contains(dir, ",") {
		return socket{dir: dir}, nil
	}
	if hasProcFS() {
		return aliasByDescriptor(dir)
	}
	return aliasByLink(dir)
}

// aliasByDescriptor makes no file, so there is none for a kill to leave behind
// or for a cleaner of /tmp to take away.
func aliasByDescriptor(dir string) (socket, error) {
	f, err := os.Open(dir)
	if err != nil {
		return socket{}, err
	}
	return socket{dir: fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), f.Fd()), release: f.Close}, nil
}

func aliasByLink(dir string) (socket, error) {
	// $TMPDIR may itself be too long.
	parent, err := os.MkdirTemp("/tmp", "carded-")
	if err != nil {
		return socket{}, err
	}
	s := socket{dir: filepath.Join(parent, clusterName), release: func() error { return os.RemoveAll(parent) }}
	if err := os.Symlink(dir, s.dir); err != nil {
		return socket{}, errors.Join(err, s.Close())
	}
	return s, nil
}

// url spells out the port and TLS mode, lest PG* variables supply others.
func (s socket) url() string {
	query := url.Values{"host": {s.dir}, "port": {port}, "sslmode": {"disable"}}
	u := url.URL{
		Scheme: "postgres",
		User:   url.User(superuser),
		Path:   "/postgres",
		// libpq does not read "+" as a space.
		RawQuery: strings.ReplaceAll(query.Encode(), "+", "%20"),
	}
	return u.String()
}

func (s socket) Close() error {
	if s.release == nil {
		return nil
	}
	return s.release()
}

// listening reports whether a server accepts connections on the socket in dir.
func listening(dir string) bool {
	s, err := socketIn(dir)
	if err != nil {
		return false
	}
	defer s.Close()
	conn, err := net.DialTimeout("unix", filepath.Join(s.dir, socketName), time.Second)
	if err != nil {
		return false
	}
	return conn.Close() == nil
}

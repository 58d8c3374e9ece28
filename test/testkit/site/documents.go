package site

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"time"
)

// Put serves a copy of body at path as application/json. Its strong ETag
// depends on the bytes alone, and a request that matches it gets a 304.
func (s *Site) Put(path string, body []byte) {
	s.Handle(path, document{body: bytes.Clone(body), etag: fmt.Sprintf(`"%x"`, sha256.Sum256(body))})
}

// PutDir treats dir as a web root and puts every file below it, as it is now.
func (s *Site) PutDir(dir string) error {
	root := os.DirFS(dir)
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		body, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		s.Put("/"+name, body)
		return nil
	})
	if err != nil {
		return fmt.Errorf("serving %s: %w", dir, err)
	}
	return nil
}

// A document answers as a static file server would.
type document struct {
	body []byte
	etag string
}

func (d document) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("ETag", d.etag)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(d.body))
}

package operator

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"
)

// tlsFlags make the registry speak TLS itself.
type tlsFlags struct {
	TLSCert string `name:"tls-cert" type:"path" placeholder:"FILE" help:"Serve HTTPS with this PEM certificate chain. It is read again when it changes."`
	TLSKey  string `name:"tls-key" type:"path" placeholder:"FILE" help:"The certificate's PEM private key."`
}

// tlsConfig returns nil if no certificate is named.
func (f tlsFlags) tlsConfig(log *slog.Logger) (*tls.Config, error) {
	if f.TLSCert == "" {
		return nil, nil
	}
	files := &certificateFiles{tlsFlags: f, log: log}
	if err := files.load(); err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	// HTTP/2 would end a quiet event stream as soon as its last write deadline passed.
	return &tls.Config{GetCertificate: files.get, NextProtos: []string{"http/1.1"}}, nil
}

// certificateCheck is how often, at most, handshakes look at the files.
const certificateCheck = time.Second

// certificateFiles follows a certificate and its key. It compares their content,
// since a renewal may swap a link or keep a file's time.
type certificateFiles struct {
	tlsFlags
	log *slog.Logger

	mu         sync.Mutex
	current    *tls.Certificate
	chain, key []byte
	checked    time.Time
	// complaint is the last failure that was logged.
	complaint string
}

// get keeps to the last good pair while the files are missing or half renewed.
func (c *certificateFiles) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.checked) < certificateCheck {
		return c.current, nil
	}
	c.checked = time.Now()
	if err := c.load(); err == nil {
		c.complaint = ""
	} else if err.Error() != c.complaint {
		c.complaint = err.Error()
		c.log.Warn("cannot use the changed TLS certificate; keeping the last one", "error", err)
	}
	return c.current, nil
}

func (c *certificateFiles) load() error {
	chain, chainErr := os.ReadFile(c.TLSCert)
	key, keyErr := os.ReadFile(c.TLSKey)
	if err := errors.Join(chainErr, keyErr); err != nil {
		return err
	}
	if c.current != nil && bytes.Equal(chain, c.chain) && bytes.Equal(key, c.key) {
		return nil
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return err
	}
	c.current, c.chain, c.key = &pair, chain, key
	c.log.Info("loaded the TLS certificate", "file", c.TLSCert)
	return nil
}

package mcpwire

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/internal/secret"
	"github.com/carded-mcp/carded/launch"
)

// CredentialHolder is a [Conn] that knows what credentials its server was given. Some
// servers repeat one in a description, from where it must not travel on.
type CredentialHolder interface {
	Mask() secret.Mask
}

// Mask hides the credentials in the process's environment and arguments. A path is none,
// though PWD is named like one.
func (p Process) Mask() secret.Mask {
	var credentials []string
	for _, pair := range p.Environ {
		if name, value, _ := strings.Cut(pair, "="); secret.IsCredential(name, value) && !filepath.IsAbs(value) {
			credentials = append(credentials, value)
		}
	}
	if launch.HasSecret(p.Argv) {
		shown := launch.Redact(p.Argv)
		for _, word := range p.Argv {
			if !slices.Contains(shown, word) {
				_, value, _ := strings.Cut(word, "=")
				credentials = append(credentials, word, value)
			}
		}
	}
	return secret.NewMask(credentials...)
}

// maxKeptTokens covers the answers that were under way when a token was renewed.
const maxKeptTokens = 4

func (c *httpConn) noteToken(token string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Contains(c.tokens, token) {
		c.tokens = append(c.tokens[max(len(c.tokens)+1-maxKeptTokens, 0):], token)
	}
}

// Mask implements [CredentialHolder].
func (c *httpConn) Mask() secret.Mask {
	c.mu.Lock()
	credentials := slices.Clone(c.tokens)
	c.mu.Unlock()
	for name, values := range c.endpoint.Header {
		for _, value := range values {
			if secret.IsCredentialName(name) || secret.LooksRandom(value) || secret.In(value) {
				credentials = append(credentials, value)
			}
		}
	}
	return secret.NewMask(credentials...)
}

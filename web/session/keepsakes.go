package session

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/signin"
)

// These cookies keep a visitor's place. They sign nobody in.

const (
	// submissionLifetime is far more than a DNS record needs to spread.
	submissionLifetime = 30 * 24 * time.Hour
	submissionPrefix   = "carded_submission_"
	// maxSubmissions keeps a browser's cookies within what proxies accept.
	maxSubmissions = 10
)

func (s *Sessions) orgCookie() cookie {
	return newCookie("carded_org", s.session.secure, signin.SessionLifetime)
}

// LastOrg returns what [Sessions.RememberOrg] was last given. It is the browser's word.
func (s *Sessions) LastOrg(c echo.Context) string { return s.orgCookie().get(c) }

// RememberOrg notes the organisation whose pages the browser is on.
func (s *Sessions) RememberOrg(c echo.Context, org string) {
	if s.LastOrg(c) != org {
		s.orgCookie().set(c, org)
	}
}

func (s *Sessions) submissionCookie(url string) cookie {
	hash := sha256.Sum256([]byte(url))
	return newCookie(submissionPrefix+hex.EncodeToString(hash[:8]), s.session.secure, submissionLifetime)
}

// Submissions returns the challenges that the browser keeps until their proofs are found.
func (s *Sessions) Submissions(c echo.Context) (all []v1.Challenge) {
	for _, sent := range c.Cookies() {
		token, url, _ := strings.Cut(cookie{name: sent.Name}.get(c), " ")
		if sent.Name == s.submissionCookie(url).name {
			if challenge, err := s.registry.Publishers.Resume(url, token); err == nil {
				all = append(all, challenge)
			}
		}
	}
	return all
}

// KeepSubmission has the browser keep a challenge, if need be in place of its oldest.
func (s *Sessions) KeepSubmission(c echo.Context, challenge v1.Challenge) {
	if kept := s.Submissions(c); len(kept) >= maxSubmissions {
		s.ForgetSubmission(c, kept[0].URL)
	}
	s.submissionCookie(challenge.URL).set(c, challenge.Token+" "+challenge.URL)
}

// ForgetSubmission undoes [Sessions.KeepSubmission].
func (s *Sessions) ForgetSubmission(c echo.Context, url string) { s.submissionCookie(url).clear(c) }

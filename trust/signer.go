package trust

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/carded-mcp/carded/card"
)

// SignerPattern selects signers. Every field that is set must match. In all but
// the key and the ids, * stands for any text inside one path segment.
type SignerPattern struct {
	Issuer       string `json:"issuer,omitempty" yaml:"issuer,omitempty"`
	Subject      string `json:"subject,omitempty" yaml:"subject,omitempty"`
	Repository   string `json:"repository,omitempty" yaml:"repository,omitempty"`
	RepositoryID string `json:"repository_id,omitempty" yaml:"repository_id,omitempty"`
	OwnerID      string `json:"owner_id,omitempty" yaml:"owner_id,omitempty"`
	Workflow     string `json:"workflow,omitempty" yaml:"workflow,omitempty"`
	Ref          string `json:"ref,omitempty" yaml:"ref,omitempty"`
	Key          string `json:"key,omitempty" yaml:"key,omitempty"`
}

// PatternOf returns the narrowest pattern that also fits a valid signer's next release: the
// same workflow in the same repository, by its ids, from the same branch or from any tag.
func PatternOf(s card.Signature) SignerPattern {
	if s.Key != "" {
		return SignerPattern{Key: s.Key}
	}
	who := s.Identity()
	p := SignerPattern{Issuer: who.Issuer, Subject: who.Subject, Repository: who.Repository, RepositoryID: who.RepositoryID, OwnerID: who.OwnerID, Workflow: who.Workflow, Ref: s.Ref}
	if tag, isTag := strings.CutPrefix(s.Ref, "refs/tags/"); isTag {
		// A monorepo's tags start with the package's path, which stays.
		p.Ref = "refs/tags/" + tag[:strings.LastIndexByte(tag, '/')+1] + "*"
	}
	return p
}

// Check refuses a pattern that would match more than its author can have meant.
func (p SignerPattern) Check() error {
	switch {
	case p.Key != "" && p != SignerPattern{Key: p.Key}:
		return errors.New("a signer with a key has no other fields")
	case p.Key != "" && !isKeyID(p.Key):
		return errors.New("a key is named by sha256: and the 64 hex digits of its SHA-256, as `carded verify --json` prints it")
	case p.Key == "" && p.Issuer == "":
		return errors.New("a signer needs an issuer or a key: any issuer can name a subject or repository as it likes")
	case p.Key == "" && p.Subject == "" && p.Repository == "" && p.RepositoryID == "" && p.OwnerID == "":
		return errors.New("a signer needs a repository, an owner_id or a subject: anyone can get a certificate from a public issuer")
	case strings.ContainsAny(p.RepositoryID+p.OwnerID, "*.,/ "):
		return errors.New("an id is matched exactly: write it as `carded verify --json` prints it")
	}
	for _, url := range []string{p.Issuer, p.Repository, p.Workflow} {
		if url != "" && !strings.Contains(url, "://") {
			return fmt.Errorf("%s would match no signer: an issuer, repository or workflow is a whole URL, such as https://github.com/acme/*", card.Quote(url))
		}
	}
	return nil
}

// String names the pattern for a person.
func (p SignerPattern) String() string {
	return cmp.Or(p.Key, p.Workflow, p.Subject, p.Repository, "with id "+cmp.Or(p.RepositoryID, p.OwnerID))
}

func isKeyID(text string) bool {
	digits, ok := strings.CutPrefix(text, "sha256:")
	return ok && len(digits) == 64 && strings.Trim(digits, "0123456789abcdef") == ""
}

// Matches reports whether a signature is valid and by a selected signer.
func (p SignerPattern) Matches(s card.Signature) bool {
	exact := func(want, got string) bool { return want == "" || want == got }
	like := func(pattern, got string) bool { return pattern == "" || got != "" && Glob(pattern, got) }
	// Code hosts ignore letter case in the names of owners and repositories.
	return s.Status == card.Valid && exact(p.Key, s.Key) && exact(p.RepositoryID, s.RepositoryID) && exact(p.OwnerID, s.OwnerID) &&
		like(p.Issuer, s.Issuer) && like(strings.ToLower(p.Repository), strings.ToLower(s.Repository)) &&
		like(p.Subject, s.Subject) && like(p.Workflow, s.Workflow) && like(p.Ref, s.Ref)
}

// trusts is Matches for a policy. Anyone can call a public reusable workflow, and
// the certificate then has that workflow as its subject. A pattern that names no
// repository or owner therefore trusts a workflow only in its own repository.
func (p SignerPattern) trusts(s card.Signature) bool {
	borrowed := s.Repository != "" && s.Workflow != "" && !strings.HasPrefix(s.Workflow, s.Repository+"/")
	return p.Matches(s) && (!borrowed || p.Repository != "" || p.RepositoryID != "" || p.OwnerID != "")
}

// Glob matches text against a pattern in which * stands for any text without a
// slash. No other character is special.
func Glob(pattern, text string) bool {
	for {
		patternSegment, patternRest, patternGoesOn := strings.Cut(pattern, "/")
		segment, rest, goesOn := strings.Cut(text, "/")
		if patternGoesOn != goesOn || !wildcard(patternSegment, segment) {
			return false
		}
		if !goesOn {
			return true
		}
		pattern, text = patternRest, rest
	}
}

// wildcard matches text against a pattern in which * stands for any text.
func wildcard(pattern, text string) bool {
	literal, pattern, starred := strings.Cut(pattern, "*")
	text, found := strings.CutPrefix(text, literal)
	if !found || !starred {
		return found && text == ""
	}
	for {
		literal, pattern, starred = strings.Cut(pattern, "*")
		if !starred {
			return strings.HasSuffix(text, literal)
		}
		_, text, found = strings.Cut(text, literal)
		if !found {
			return false
		}
	}
}

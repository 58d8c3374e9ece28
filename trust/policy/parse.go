// Package policy reads an organisation's policy from YAML or JSON, and runs its
// CEL rules. It stands apart from package trust so that hosts need not link CEL.
package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/textfile"
	"github.com/carded-mcp/carded/trust"
)

// MaxBytes is room for hundreds of signers and rules.
const MaxBytes = 128 << 10

// Mistake is something wrong at one place in a policy.
type Mistake struct {
	// Line and Column count from 1, and are zero if unknown.
	Line   int `json:"line"`
	Column int `json:"column"`
	// Path leads to the place, as in rules[0].deny.
	Path    string `json:"path"`
	Message string `json:"message"`
}

// Place says where the mistake is, or is empty if that is the whole policy.
func (m Mistake) Place() string {
	if m.Line == 0 {
		return m.Path
	}
	return strings.TrimSuffix(fmt.Sprintf("line %d, column %d: %s", m.Line, m.Column, m.Path), ": ")
}

func (m Mistake) String() string { return strings.TrimPrefix(m.Place()+": "+m.Message, ": ") }

// Mistakes is every mistake in a policy, in the order of the text.
type Mistakes []Mistake

func (all Mistakes) Error() string {
	lines := make([]string, len(all))
	for i, mistake := range all {
		lines[i] = mistake.String()
	}
	return strings.Join(lines, "; ")
}

// Parse checks a whole policy and compiles it. Nothing in it is ever skipped: an
// unknown key is a mistake, since it may be a misspelt requirement. The error is
// always [Mistakes].
func Parse(text []byte) (*trust.Policy, error) {
	var r reader
	root, err := r.tree(text)
	if err != nil {
		return nil, Mistakes{{Message: strings.TrimPrefix(err.Error(), "yaml: ")}}
	}
	policy := r.policy(node{Node: root})
	if len(r.mistakes) > 0 {
		return nil, r.mistakes
	}
	return policy, nil
}

// lineBreak matches all that YAML counts lines by.
var lineBreak = regexp.MustCompile("\r\n|[\r\n\u0085\u2028\u2029]")

func (r *reader) tree(text []byte) (*yaml.Node, error) {
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("the policy is larger than %d KiB", MaxBytes>>10)
	}
	text, err := textfile.Decode(text)
	if err != nil {
		return nil, err
	}
	// YAML reads JSON, but not its comments. Blanking them keeps every position.
	if standard, err := hujson.Standardize(append(slices.Clone(text), '\n')); err == nil {
		text = bytes.ReplaceAll(standard, []byte("\t"), []byte(" "))
	}
	r.lines = lineBreak.Split(string(text), -1)
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var document, second yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, errors.New("the policy is empty; write {} to have no rules")
	} else if err != nil {
		return nil, err
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || second.Content[0].Tag != "!!null") {
		return nil, errors.New("the policy must be one YAML document")
	}
	return document.Content[0], nil
}

func (r *reader) policy(root node) *trust.Policy {
	p := new(trust.Policy)
	r.mapping(root, fields{
		"mode": func(n node) { p.Monitor = r.oneOf(n, "enforce", "monitor") == "monitor" },
		"require": func(n node) {
			r.mapping(n, fields{
				"signers": func(n node) { p.Require.Signers = r.signers(n, false) },
				"transports": func(n node) {
					r.list(n, true, func(n node) {
						transport := r.oneOf(n, card.TransportStreamable, card.TransportSSE, card.TransportStdio, card.TransportWebSocket)
						p.Require.Transports = append(p.Require.Transports, transport)
					})
				},
				"forbid_scopes": func(n node) {
					r.list(n, false, func(n node) { p.Require.ForbidScopes = append(p.Require.ForbidScopes, r.text(n)) })
				},
			})
		},
		"max_age": func(n node) { p.MaxAge = r.duration(n, time.Second) },
		"grace":   func(n node) { p.Grace = r.duration(n, 0) },
		"consent_for": func(n node) {
			p.ConsentFor = trust.Bump(r.oneOf(n, string(trust.BumpMajor), string(trust.BumpMinor), string(trust.BumpPatch), string(trust.BumpNone)))
		},
		"auto_approve": func(n node) {
			r.mapping(n, fields{"signers": func(n node) { p.AutoApprove = r.signers(n, true) }})
		},
		"rules": func(n node) {
			set := new(ruleSet)
			r.list(n, false, func(n node) { set.rules = append(set.rules, r.rule(n)) })
			if len(set.rules) > 0 {
				p.Rules = set
			}
		},
	})
	return p
}

func (r *reader) signers(list node, approving bool) (patterns []trust.SignerPattern) {
	r.list(list, !approving, func(n node) {
		var p trust.SignerPattern
		into := func(field *string) func(node) { return func(n node) { *field = r.text(n) } }
		before := len(r.mistakes)
		r.mapping(n, fields{
			"issuer": into(&p.Issuer), "subject": into(&p.Subject), "repository": into(&p.Repository), "workflow": into(&p.Workflow),
			"repository_id": into(&p.RepositoryID), "owner_id": into(&p.OwnerID), "ref": into(&p.Ref), "key": into(&p.Key),
		})
		switch err := p.Check(); {
		case len(r.mistakes) > before:
		case err != nil:
			r.refuse(n, "%v", err)
		case approving && p.Ref == "" && p.Key == "" && !namesOneRef(p.Subject):
			r.refuse(n, "automatic approval needs a ref, such as refs/tags/*: anyone who can push a branch can sign from it")
		}
		patterns = append(patterns, p)
	})
	return patterns
}

// namesOneRef reports whether a subject makes a ref needless: it is an email
// address, or a workflow's URL with the ref written out.
func namesOneRef(subject string) bool {
	if strings.Contains(subject, "://") {
		return strings.Contains(subject, "@refs/")
	}
	return strings.Contains(subject, "@")
}

func (r *reader) rule(n node) (result rule) {
	var expressions []node
	verdict := func(v trust.Verdict) func(node) {
		return func(n node) { result.verdict, expressions = v, append(expressions, n) }
	}
	r.mapping(n, fields{"deny": verdict(trust.Deny), "review": verdict(trust.Review), "message": func(n node) { result.message = r.text(n) }})
	if len(expressions) != 1 {
		r.refuse(n, "a rule has exactly one of deny and review")
		return result
	}
	source := r.text(expressions[0])
	if result.message == "" {
		result.message = "The policy has a rule against " + card.Quote(source) + "."
	}
	var err error
	if result.program, err = compile(source); err != nil && source != "" {
		r.refuse(expressions[0], "%v", err)
	}
	return result
}

// maxDays is far beyond any sensible age, and far from overflow.
const maxDays = 3650

// duration reads Go's durations, such as 90m and 72h, and whole days, such as 3d.
func (r *reader) duration(n node, least time.Duration) trust.Seconds {
	text := r.text(n)
	d, err := time.ParseDuration(text)
	if days, daysErr := strconv.Atoi(strings.TrimSuffix(text, "d")); daysErr == nil && strings.HasSuffix(text, "d") && days <= maxDays {
		d, err = time.Duration(days)*24*time.Hour, nil
	}
	switch {
	case text == "":
	case err != nil:
		r.refuse(n, "want a length of time with its unit, such as 90m, 72h or 3d")
	case d < least:
		r.refuse(n, "must be at least %s", least)
	}
	return trust.Seconds(d / time.Second)
}

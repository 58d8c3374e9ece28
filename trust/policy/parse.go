// Package policy reads an organisation's policy from YAML or JSON, and runs its
// CEL rules. It stands apart from package trust so that hosts need not link CEL.
package policy

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/advisory"
	"github.com/carded-mcp/carded/trust"
)

// Parse checks a whole policy and compiles it. Nothing in it is ever skipped: an
// unknown key is a mistake, since it may be a misspelt requirement. The error is
// always [Mistakes].
func Parse(text []byte) (*trust.Policy, error) {
	d, mistakes := readDocument(text)
	if len(mistakes) > 0 {
		return nil, mistakes
	}
	r := reader{document: d}
	policy := r.policy(node{Node: d.root})
	if len(r.mistakes) > 0 {
		slices.SortStableFunc(r.mistakes, func(a, b Mistake) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
		return nil, r.mistakes
	}
	return policy, nil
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
				"max_severity": func(n node) {
					p.Require.MaxSeverity = advisory.ParseSeverity(r.oneOf(n, "none", "low", "moderate", "medium", "high", "critical"))
				},
				"forbid_scopes": func(n node) {
					r.list(n, false, func(n node) { p.Require.ForbidScopes = append(p.Require.ForbidScopes, r.scope(n)) })
				},
			})
		},
		"max_age": func(n node) { p.MaxAge = r.duration(n, time.Second) },
		"grace":   func(n node) { p.Grace = r.duration(n, 0) },
		"consent_for": func(n node) {
			p.ConsentFor = trust.Bump(r.oneOf(n, string(trust.BumpMajor), string(trust.BumpMinor), string(trust.BumpPatch), string(trust.BumpNone)))
		},
		"auto_approve": func(n node) {
			r.mapping(n, fields{
				"signers": func(n node) { p.AutoApprove = r.signers(n, true) },
				"min_age": func(n node) { p.MinAge = new(r.duration(n, 0)) },
			})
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

// scope refuses what OAuth allows in no scope. A pattern with a space or with
// typographic quotes would forbid nothing.
func (r *reader) scope(n node) string {
	text := r.text(n)
	if strings.ContainsFunc(text, func(c rune) bool { return c <= ' ' || c > '~' || c == '"' || c == '\\' }) {
		r.refuse(n, "want one scope, in ASCII, with no spaces or quotes inside it")
	}
	return text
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

// maxRuleBytes bounds all expressions together, and so the time to compile them.
const maxRuleBytes = 32 << 10

func (r *reader) rule(n node) (result rule) {
	var expressions []node
	verdict := func(v trust.Verdict) func(node) {
		return func(n node) { result.verdict, expressions = v, append(expressions, n) }
	}
	before := len(r.mistakes)
	r.mapping(n, fields{"deny": verdict(trust.Deny), "review": verdict(trust.Review), "message": func(n node) { result.message = r.text(n) }})
	if len(expressions) != 1 {
		if len(r.mistakes) == before {
			r.refuse(n, "a rule has exactly one of deny and review")
		}
		return result
	}
	source := r.text(expressions[0])
	result.message = cmp.Or(oneLine(result.message), "The policy has a rule against "+card.Quote(oneLine(source))+".")
	r.ruleBytes += len(source)
	if r.ruleBytes > maxRuleBytes {
		r.refuse(expressions[0], "the expressions together may have at most %d KiB", maxRuleBytes>>10)
		return result
	}
	program, err := compile(source)
	if err != nil && source != "" {
		r.refuse(expressions[0], "%v", err)
	}
	result.program = program
	return result
}

// oneLine makes text fit for a host's log or terminal.
func oneLine(text string) string { return card.Printable(strings.Join(strings.Fields(text), " ")) }

const (
	day     = 24 * time.Hour
	maxDays = 3650
)

// duration reads Go's durations, such as 90m and 72h, and whole days, such as 3d.
func (r *reader) duration(n node, least time.Duration) trust.Seconds {
	text := r.text(n)
	d, err := time.ParseDuration(text)
	if count, ok := strings.CutSuffix(text, "d"); ok {
		var days int64
		days, err = strconv.ParseInt(count, 10, 16) // so few cannot overflow
		d = time.Duration(days) * day
	}
	switch {
	case text == "":
	case err != nil:
		r.refuse(n, "want a length of time with its unit, such as 90m, 72h or 3d")
	case d < least || d > maxDays*day:
		r.refuse(n, "must be between %s and %dd", least, maxDays)
	}
	return trust.Seconds(d / time.Second)
}

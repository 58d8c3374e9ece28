// Package secret tells credentials from other text, by their names and their looks.
package secret

import (
	"regexp"
	"slices"
	"strings"
)

// A sign is a way in which a secret shows inside a string.
type sign struct {
	what string
	// One of the hints is in every match, which spares most strings the pattern.
	hints []string
	// The secret is the pattern's last group.
	pattern *regexp.Regexp
	// likely tells a secret from a stand-in for one.
	likely func(string) bool
}

var signs = []sign{
	{"a private key", []string{"PRIVATE KEY"}, regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY-----\s*([A-Za-z0-9+/=\s]{40,})`), isFilledIn},
	{"an access token", []string{"_", "-", "AKIA", "ASIA", "AIza"}, regexp.MustCompile(
		`\b(gh[pousr]_\w{36,}|github_pat_\w{40,}|glpat-[\w-]{20,}|npm_\w{36}|hf_\w{34,}|xox[abeprs]-[\w-]{20,}|` +
			`(?:ctx7)?sk-[\w-]{32,}|[sr]k_(?:live|test)_\w{20,}|whsec_\w{24,}|A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{35})`), isIssued},
	{"a JSON Web Token", []string{"eyJ"}, regexp.MustCompile(`\b(eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,})`), isFilledIn},
	{"a password in a URL", []string{"@"}, regexp.MustCompile(`://[^\s/:@]*:([^\s/@]+)@`), isPassword},
	{"a credential for an Authorization header", []string{"earer ", "asic "}, regexp.MustCompile(`\b(?:[Bb]earer|Basic) +([\w.~+/=-]{16,})`), LooksRandom},
	{"a credential in a URL or command", []string{"="}, regexp.MustCompile(`(?i)(?:key|token|secret|passw(?:or)?d|auth|\bsig)=([\w.~+/%-]{16,})`), LooksRandom},
}

var (
	credentialName = regexp.MustCompile(`(?i)((^|api|access|secret|private|auth|[^a-z])key|token|secret|passw(or)?d|credentials?|authorization|cookie|signature|^sig|^auth)$`)
	publicName     = regexp.MustCompile(`(?i)pub(lic|lishable)?[_-]?key|signature|^key$|^token$|(page|next|continuation|verification)_?token|idempotency`)
	placeholder    = regexp.MustCompile(`(?i)[{}<>$*…]|\.\.\.|xxxx|0000000|12345|abcdef|example|your|sample|dummy|placeholder|redacted|changeme`)
	tokenShaped    = regexp.MustCompile(`^[\w.~+/=%-]{16,}$`)
	// wordlike runs make up names, versions and dates; a generated token has others.
	run      = regexp.MustCompile(`[A-Za-z0-9]{12,}`)
	wordlike = regexp.MustCompile(`^(?:[A-Z]?[a-z]{2,}|[A-Z]{2,})+\d*$|^\d+$|^0x[0-9a-fA-F]{40}$`)
	uuid     = regexp.MustCompile(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

// issuedToken has the prefixes that start the tokens of well-known services.
var issuedToken = regexp.MustCompile(`^(?:gh[pousr]_|github_pat_|glpat-|glsa_|npm_|pypi-|hf_|xox[abeprs]-|xapp-|(?:ctx7)?sk-|[sr]k_(?:live|test)_|whsec_|` +
	`sbp_|ntn_|secret_|lin_api_|figd_|tvly-|pplx-|fc-|napi_|sntry[su]_|dop_v1_|shpat_|ATATT|AIza|A[KS]IA|eyJ)([\w.-]{8,})$`)

// CutIssuerPrefix returns what follows the prefix of a well-known service's tokens. That may
// still be a name, as in npm_config_cache.
func CutIssuerPrefix(text string) (rest string, found bool) {
	if groups := issuedToken.FindStringSubmatch(text); groups != nil {
		return groups[1], true
	}
	return "", false
}

func isFilledIn(text string) bool { return !placeholder.MatchString(text) }

// isIssued is for text that already has a vendor's prefix and length.
func isIssued(text string) bool {
	return isFilledIn(text) && (strings.HasPrefix(text, "A") || LooksRandom(text))
}

func isPassword(text string) bool {
	return isFilledIn(text) && !credentialName.MatchString(text) && !slices.Contains([]string{"pass", "pwd", "pw", "postgres"}, strings.ToLower(text))
}

// LooksRandom reports whether text is one token that a machine generated.
func LooksRandom(text string) bool {
	return tokenShaped.MatchString(text) && isFilledIn(text) &&
		(uuid.MatchString(text) || slices.ContainsFunc(run.FindAllString(text, -1), isGibberish))
}

func isGibberish(run string) bool { return !wordlike.MatchString(run) }

// IsCredentialName reports whether a header, parameter or option is named like a credential.
func IsCredentialName(name string) bool { return credentialName.MatchString(name) }

// IsPublicName reports whether a name that is like a credential's often stands
// over something that is made to be shown.
func IsPublicName(name string) bool { return publicName.MatchString(name) }

// IsCredential reports whether a header, parameter or argument is likely to be
// one, by its name or by its looks.
func IsCredential(name, value string) bool {
	return credentialName.MatchString(name) || LooksRandom(value) || In(value)
}

// In reports whether any part of text looks like a secret.
func In(text string) bool { return len(Find(text)) > 0 }

// Secret is one that was found. What describes it, such as "a private key".
type Secret struct{ What, Text string }

// Find returns every part of text that shows by itself that it is a secret.
func Find(text string) []Secret {
	var found []Secret
	for _, s := range signs {
		if !slices.ContainsFunc(s.hints, func(hint string) bool { return strings.Contains(text, hint) }) {
			continue
		}
		for _, groups := range s.pattern.FindAllStringSubmatch(text, -1) {
			if candidate := groups[len(groups)-1]; s.likely(candidate) {
				found = append(found, Secret{s.what, candidate})
			}
		}
	}
	return found
}

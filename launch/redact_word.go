package launch

import (
	"regexp"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/internal/secret"
)

var (
	assignedValue = regexp.MustCompile(`(?s)^(-{0,2}[\w.-]+)=(.*)$`)
	// anotherField is the rest of a connection string, after one field's value.
	anotherField = regexp.MustCompile(`;[\w ]+=`)
	header       = regexp.MustCompile(`(?s)^([A-Za-z][\w-]*):(\s*)(.+)$`)
	authScheme   = regexp.MustCompile(`(?i)^(?:bearer|basic|token|apikey) +`)
)

// redactWord redacts a word, which may be the value of what is named.
func redactWord(name, word string) string {
	if isPlainWord(word) && !couldNameCredential(name) {
		return word // most words, without the expressions below
	}
	if isSecret(name, word) {
		return hide(name, word)
	}
	// Twice, for --env=NAME=value.
	var prefix string
	for range 2 {
		groups := assignedValue.FindStringSubmatch(word)
		if groups == nil || anotherField.MatchString(word) {
			break
		}
		prefix, name, word = prefix+groups[1]+"=", groups[1], groups[2]
		if isSecret(name, word) {
			return prefix + hide(name, word)
		}
	}
	// An image or a volume, such as token:latest, is no header.
	if groups := header.FindStringSubmatch(word); groups != nil && isSecret(groups[1], groups[3]) &&
		(groups[2] != "" || capitals.any(groups[1]) || name == "-H" || strings.Contains(name, "header")) {
		return prefix + groups[1] + ":" + groups[2] + hide(groups[1], groups[3])
	}
	return prefix + redactWithin(word)
}

var (
	// plainWord cannot hold a name with its value.
	plainWord = charsetOf(alphanumerics + "_./@{}-")
	// credentialHints are in every name that [isCredentialName] accepts.
	credentialHints = strings.Fields("key token secret pass credential auth cookie sig pwd pat bearer")
)

// minGeneratedBytes is the length of the shortest secret that is told by its looks.
const minGeneratedBytes = 12

// isPlainWord reports whether only its name could make a word a secret: it is short,
// a path, a release, or lower-case words.
func isPlainWord(word string) bool {
	return plainWord.all(word) && (len(word) < minGeneratedBytes || isPath(word) || isSemver(word[strings.LastIndexByte(word, '@')+1:]) ||
		!digits.any(word) && !capitals.any(word) && !strings.Contains(word, "_") && !strings.Contains(word, "sk-"))
}

func couldNameCredential(name string) bool {
	name = strings.ToLower(name)
	return name != "" && slices.ContainsFunc(credentialHints, func(hint string) bool { return strings.Contains(name, hint) })
}

// hide returns the placeholder for a value, after the scheme of an Authorization header.
func hide(name, value string) string {
	return authScheme.FindString(value) + "{" + placeholderName(name, "secret") + "}"
}

var (
	// embedded lists where a secret can stand within a word. Each expression captures
	// a name, which may be empty, and then the value.
	embedded = []struct {
		expression *regexp.Regexp
		// name is for a place that holds nothing but secrets.
		name string
	}{
		{regexp.MustCompile(`(?s)()(-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$))`), "private-key"},
		{regexp.MustCompile(`://[^\s/:@?#]*:()([^\s/?#"]+)@`), "password"},
		{regexp.MustCompile(`"([\w.-]+)"\s*:\s*"((?:\\.|[^"\\])+)"`), ""},
		{regexp.MustCompile(`\\"([\w.-]+)\\"\s*:\s*\\"([^"\\]+)\\"`), ""},
		{regexp.MustCompile(`(?:^|[?&#;,\s])(-{0,2}[\w.-]+)=([^\s&#;,"']+)`), ""},
		{regexp.MustCompile(`^()[Bb]earer +(\S+)$`), "token"},
	}
	// token is a run of the characters that keys are made of.
	token = regexp.MustCompile(`[\w-]+(?:\.[\w-]{10,})*`)
)

func redactWithin(word string) string {
	for _, place := range embedded {
		var redacted strings.Builder
		end := 0
		for _, at := range place.expression.FindAllStringSubmatchIndex(word, -1) {
			name, value := word[at[2]:at[3]], word[at[4]:at[5]]
			if place.name != "" && !isStandIn(value) || isSecret(name, value) {
				redacted.WriteString(word[end:at[4]] + hide(place.name+name, value))
				end = at[5]
			}
		}
		word = redacted.String() + word[end:]
	}
	if isPath(word) {
		return word
	}
	inURL := strings.Contains(word, "://")
	return token.ReplaceAllStringFunc(word, func(text string) string {
		// A value in the query was already judged with its name.
		if isIssued(text) || inURL && isRandom(text) && !strings.Contains(word, "="+text) {
			return "{secret}"
		}
		return text
	})
}

var (
	standIn = regexp.MustCompile(`^(?:` + placeholderSyntax + `|\{` + placeholderNameSyntax + `\.\.\.\}|` + variableSyntax + `|\$\w+|%\w+%|:)+$`)
	// plainValue is a mode, a switch, an address or a pinned package, after a name that could be a credential's.
	plainValue = regexp.MustCompile(`(?i)^(none|true|false|yes|no|on|off|auto|required|optional|disabled|enabled|default|env|` +
		`basic|bearer|oauth2?|oidc|sso|token|api-?key|azcli|interactive|[01]|https?://.*|[\w@/.-]+(@|==)v?\d+\.\d+\.\d+)$`)
	// notCredential starts the name of a switch or a limit, or names a key of a table.
	notCredential = regexp.MustCompile(`(?i)^-*(no|use|with|without|require|enable|disable|allow|skip|max|min)[_-]|` +
		`(sort|partition|primary|foreign|project|space|issue|cache|row|object|idempotency|pub(lic|lishable)?)[_.-]?key$`)
	shortCredential = regexp.MustCompile(`(?i)(^|[_.-])(pass|pwd|pat|passphrase|bearer)$|(?-i:[a-z]Key)$`)
	identifierName  = regexp.MustCompile(`(?i)(^|[_.-])(ids?|uuid|ref|rev|sha\d*|hash|commit|digest|project|tenant|subscription|org|workspace|account|database|model)$|(?-i:[a-z]I[dD])$`)
	uuid            = regexp.MustCompile(`(?i)^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	longRun         = regexp.MustCompile(`[A-Za-z0-9]{20,}`)
	// wordsAndNumbers is a name such as MyProject2025Reports.
	wordsAndNumbers = regexp.MustCompile(`^[a-z]*(?:[A-Z][a-z]+|\d+)+$|^[a-z]+\d+[a-z]+$`)
)

// isStandIn reports whether a value is made of placeholders and variables alone.
func isStandIn(value string) bool { return standIn.MatchString(value) }

func isCredentialName(name string) bool {
	return (secret.IsCredentialName(strings.TrimLeft(name, "-")) || shortCredential.MatchString(name)) && !notCredential.MatchString(name)
}

// isSecret judges a whole value, by its name or by its looks. A false alarm widens
// an approval, so what is usual under such a name is left alone.
func isSecret(name, value string) bool {
	value = value[len(authScheme.FindString(value)):]
	switch {
	case value == "" || isStandIn(value):
		return false
	case isOption(value):
		return isCredentialName(name) && isRandom(strings.TrimLeft(value, "-")) && !strings.Contains(value, "=")
	case isCredentialName(name):
		return !plainValue.MatchString(value) && (!isPath(value) || isRandom(value[1:]))
	}
	return isIssued(value) || isRandom(value) && !identifierName.MatchString(name)
}

func isPath(value string) bool {
	return IsAbsolute(value) || strings.HasPrefix(value, "./") || strings.HasPrefix(value, "../") || strings.HasPrefix(value, "~/") ||
		strings.Contains(value, "}") && pathFromVariable.MatchString(value)
}

var pathFromVariable = regexp.MustCompile(`^\$?\{[\w:-]+\}[/\\]`)

// isIssued reports whether text is a token with an issuer's prefix, and not a name
// such as npm_config_cache or sk-learn-server.
func isIssued(text string) bool {
	rest, ok := secret.CutIssuerPrefix(text)
	if !ok {
		return false
	}
	return strings.HasPrefix(text, "ctx7sk-") || strings.HasPrefix(text, "gh") || secret.In(text) || isRandom(rest) ||
		digits.any(rest) && len(rest) >= 16 && (capitals.any(rest) || hexDigits.all(rest))
}

// minMixedBytes is the length from which letters of both cases and digits make a
// key, even if separators break it up.
const minMixedBytes = 32

// isRandom reports whether text is one generated token, and no commit, digest or file's name.
func isRandom(text string) bool {
	switch {
	case !secret.LooksRandom(text), isCommit(text), !digits.any(text), isPath(text), strings.Contains(strings.TrimRight(text, "="), "="):
		return false
	case wordsAndNumbers.MatchString(text):
		return false
	case strings.ContainsAny(text, "./"):
		return len(text) >= minMixedBytes && capitals.any(text) && longRun.MatchString(text) && !strings.Contains(text[len(text)-6:], ".")
	}
	return uuid.MatchString(text) || longRun.MatchString(text) || len(text) >= minMixedBytes && capitals.any(text)
}

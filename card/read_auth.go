package card

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// The auth schemes. A card may name others.
const (
	AuthNone   = "none"
	AuthAPIKey = "api-key"
	AuthBearer = "bearer"
	AuthOAuth  = "oauth2"
	// AuthOther is sign-in of a kind that the source does not name.
	AuthOther = "other"
)

var (
	authKeys      = []string{"auth", "authentication", "authorization", "oauth", "oauth2", "securityschemes", "scopes", "scopessupported", "requiredscopes", "authorizationservers"}
	scopeKeys     = []string{"scopes", "scopessupported", "supportedscopes", "requiredscopes", "optionalscopes", "defaultscopes"}
	signInURLKeys = []string{"authorizationurl", "authorizationendpoint", "tokenurl", "tokenendpoint"}
	authByWord    = []struct {
		scheme string
		words  *regexp.Regexp
	}{
		{AuthNone, regexp.MustCompile(`^no(ne|auth|(api)?key|$)|^(public|open)(access|read|$)|anonymous|notrequired|optional`)},
		{AuthOAuth, regexp.MustCompile(`(^|..)oauth|oidc|openid`)}, // but not "noauth"
		{AuthBearer, regexp.MustCompile(`bearer|jwt|^token$`)},
		{AuthAPIKey, regexp.MustCompile(`apikey|^header$|^key$`)},
	}
)

// readAuth reads the schemes, scopes and authorization servers of a section.
func (d *draft) readAuth(section value) {
	for _, member := range section.all(authKeys...) {
		d.readAuthMember(member)
	}
}

func (d *draft) readAuthMember(member value) {
	switch {
	case !member.exists():
	case member.is(scopeKeys...):
		d.readScopes(member)
	case member.is(signInURLKeys...):
		// Credentials are sent to this URL, so its site counts even where no issuer is named.
		if address, err := ParseAddress(member.str()); err == nil {
			d.addAuthorizationServer(address.Site())
		}
	case member.is("authorizationserver", "authorizationservers", "issuer"):
		for _, server := range member.items() {
			d.addAuthorizationServer(cmp.Or(server.str(), server.get("issuer", "url").str()))
		}
	case member.is("oauth", "oauth2"), member.is("bearer", "apikey") && !member.isString():
		if !member.isFalse() && !member.get("enabled").isFalse() {
			d.addScheme(member.key)
			d.readAuthObject(member)
		}
	case member.is("securityschemes"):
		for _, scheme := range member.children {
			d.readScheme(scheme)
		}
	case member.is("auth", "authentication", "authorization", "schemes", "types", "methods", "alternativemethods", "alternatives"):
		for _, scheme := range member.items() {
			d.readScheme(scheme)
		}
	default:
		// Scopes may lie deeper, as in flows.authorizationCode.scopes.
		for _, child := range member.children {
			if len(child.children) > 0 || child.is(scopeKeys...) || child.is(signInURLKeys...) || child.is("authorizationserver", "issuer") {
				d.readAuthMember(child)
			}
		}
	}
}

func (d *draft) readScheme(v value) {
	switch {
	case v.isFalse():
		d.addName(KindAuth, AuthNone)
	case v.isTrue():
		d.addName(KindAuth, AuthOther)
	case v.isString():
		d.addScheme(v.text)
	case v.isObject():
		before := len(d.Facts)
		if name := v.get("type", "scheme", "method").str(); strings.EqualFold(name, "http") {
			d.addScheme(v.get("scheme").str()) // OpenAPI's {"type":"http","scheme":"bearer"}
		} else {
			d.addScheme(name)
		}
		d.readAuthObject(v)
		named := slices.ContainsFunc(d.Facts[before:], func(f Fact) bool { return f.Kind == KindAuth })
		if required := v.get("required"); required.isFalse() || v.get("optional").isTrue() {
			d.addName(KindAuth, AuthNone)
		} else if required.isTrue() && !named {
			d.addName(KindAuth, AuthOther)
		}
	}
}

func (d *draft) readAuthObject(v value) {
	for _, member := range v.members() {
		switch {
		case member.is("scope"):
			d.readScopes(member)
		case member.is("header", "headername") && member.isString():
			name, _, _ := strings.Cut(member.text, ":")
			d.addInput("header", name, objectValue(value{kind: 't', key: "isSecret"}))
		case member.is("env", "envvar") && member.isString():
			d.addInput("env", member.text, objectValue(value{kind: 't', key: "isSecret"}))
		default:
			d.readAuthMember(member)
		}
	}
}

// maxSchemeBytes tells the name of a scheme from a sentence about it.
const maxSchemeBytes = 24

// addScheme reads "Bearer", "api_key" or "bearer_or_oauth2".
func (d *draft) addScheme(text string) {
	word, named := normalise(text), false
	for _, known := range authByWord {
		if known.words.MatchString(word) {
			d.addName(KindAuth, known.scheme)
			named = true
		}
	}
	switch {
	case named || word == "":
	case len(word) > maxSchemeBytes || strings.Contains(text, " "):
		d.addName(KindAuth, AuthOther)
	default:
		d.addName(KindAuth, word)
	}
}

// readScopes reads a list, a space-separated string, or a map to descriptions.
func (d *draft) readScopes(v value) {
	if !v.isObject() {
		for _, item := range v.items() {
			for name := range strings.FieldsSeq(cmp.Or(item.text, item.get("name", "scope", "id").text)) {
				d.addName(KindScope, name)
			}
		}
	}
	for _, member := range v.members() {
		// Any other list may be a group of scopes or the tools of one, so both count.
		if !member.isArray() || !member.is("required", "optional", "default", "supported", "available") {
			d.addName(KindScope, member.key)
		}
		if member.isArray() {
			d.readScopes(member)
		}
	}
}

func (d *draft) addAuthorizationServer(url string) {
	if url != "" {
		d.addName(KindAuthorizationServer, issuerKey(url))
	}
}

func issuerKey(url string) string {
	address, err := ParseAddress(url)
	if err != nil {
		return url
	}
	// Cards give either the issuer or the URL of its metadata.
	address.Path = strings.Replace(address.Path, "/.well-known/oauth-authorization-server", "", 1)
	return address.String()
}

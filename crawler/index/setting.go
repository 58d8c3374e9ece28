package index

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/package-url/packageurl-go"

	"github.com/carded-mcp/carded/launch"
)

// A Type is a protocol that an index speaks.
type Type string

// The types of index.
const (
	NPM  Type = "npm"
	PyPI Type = "pypi"
	OCI  Type = "oci"
)

// A Setting names one index. No way of printing or marshalling it shows its credential.
type Setting struct {
	Type Type
	// url has no user and no trailing slash.
	url *url.URL
	// credential is USER:PASSWORD or a token. fmt prints a nested pointer as an address.
	credential *string
}

// ParseSettings reads npm=URL, pypi=URL and oci=HOST. An index's credential is its URL's
// user info, or else in the variable that [Setting.Variable] names. Errors quote no URL.
func ParseSettings(texts []string, getenv func(string) string) ([]Setting, error) {
	var all []Setting
	for _, text := range texts {
		if strings.TrimSpace(text) == "" {
			continue
		}
		s, err := parseSetting(strings.TrimSpace(text))
		if err != nil {
			return nil, err
		}
		// Two that shared a variable would share a credential.
		if slices.ContainsFunc(all, func(other Setting) bool { return other.Variable() == s.Variable() }) {
			return nil, fmt.Errorf("there is more than one index for %s", s.key())
		}
		s.credential = new(cmp.Or(*s.credential, strings.TrimSpace(getenv(s.Variable()))))
		if strings.ContainsFunc(*s.credential, func(r rune) bool { return r < ' ' || r == '\x7f' }) {
			return nil, fmt.Errorf("the credential of the %s index has a control character", s.Type)
		}
		all = append(all, s)
	}
	return all, nil
}

func parseSetting(text string) (Setting, error) {
	kind, address, _ := strings.Cut(text, "=")
	s := Setting{Type: Type(strings.ToLower(kind)), credential: new("")}
	if !slices.Contains([]Type{NPM, PyPI, OCI}, s.Type) {
		return Setting{}, errors.New("an index is written npm=URL, pypi=URL or oci=HOST")
	}
	schemeless := s.Type == OCI && !strings.Contains(address, "://")
	if schemeless {
		address = "https://" + address
	}
	u, err := url.Parse(strings.TrimRight(address, "/"))
	switch {
	// An unescaped / in a password would leave the rest of it in the path.
	case err != nil || u.Hostname() == "" || u.RawQuery+u.Fragment != "" || strings.Contains(strings.ReplaceAll(u.Path, "/@", "/"), "@"):
		return Setting{}, fmt.Errorf("the %s index needs a URL such as https://HOST/PATH, with no query, and with any password percent-encoded", s.Type)
	case s.Type == OCI && u.Path != "":
		return Setting{}, errors.New("the oci index is a host, with no path")
	}
	if u.User != nil {
		*s.credential = u.User.Username()
		if password, ok := u.User.Password(); ok {
			*s.credential = strings.TrimPrefix(*s.credential+":"+password, ":")
		}
	}
	u.User, u.Host = nil, strings.ToLower(u.Host)
	if s.Type == OCI {
		registry, err := name.NewRegistry(u.Host)
		if err != nil {
			return Setting{}, errors.New("the oci index is not a registry's host")
		}
		u.Host = registry.RegistryStr() // which differs where docker knows a registry by a short name
	}
	if schemeless && loopbackHost.MatchString(u.Hostname()) {
		u.Scheme = "http" // as docker assumes
	}
	s.url = u
	return s, nil
}

var loopbackHost = regexp.MustCompile(`^(localhost|127(\.\d+){3}|::1)$`)

// URL is the index's address, without its credential or a trailing slash.
func (s Setting) URL() string { return s.url.String() }

// InstallURL is the address for a package manager. It holds the credential, so never print it.
func (s Setting) InstallURL() string {
	u := *s.url
	if user, password, both := strings.Cut(*s.credential, ":"); both {
		u.User = url.UserPassword(user, password)
	} else if user != "" {
		u.User = url.User(user)
	}
	if s.Type == PyPI && !strings.HasSuffix(u.Path, "/simple") && !strings.HasSuffix(u.Path, "/+simple") {
		return u.String() + "/simple"
	}
	return u.String()
}

func (s Setting) String() string { return string(s.Type) + "=" + s.URL() }

var notInVariable = regexp.MustCompile(`[^A-Z0-9]`)

// Variable names the environment variable that holds the index's credential, such as
// CARDED_INDEX_CREDENTIAL_NPM or CARDED_INDEX_CREDENTIAL_OCI_IMAGES_EXAMPLE_COM.
func (s Setting) Variable() string {
	return "CARDED_INDEX_CREDENTIAL_" + notInVariable.ReplaceAllString(strings.ToUpper(s.key()), "_")
}

// authorization is the header that carries the credential, if there is one.
func (s Setting) authorization() string {
	switch credential := *s.credential; {
	case credential == "":
		return ""
	case strings.Contains(credential, ":"):
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(credential))
	case s.Type == PyPI:
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(credential+":")) // as pip sends a token
	default:
		return "Bearer " + credential
	}
}

// key is what [keyOf] returns for the packages of this index.
func (s Setting) key() string {
	if s.Type != OCI {
		return string(s.Type)
	}
	// A registry can have several names, which a package's ID makes one.
	image, _ := launch.PackageFromSpec(packageurl.TypeDocker, s.url.Host+"/any/image")
	return cmp.Or(keyOf(image), string(OCI)+"="+s.url.Host)
}

// keyOf is "npm", "pypi" or "oci=HOST", and empty for a package that can have no index.
func keyOf(pkg launch.Package) string {
	if pkg.ID != pkg.Name() {
		return ""
	}
	switch pkg.Type() {
	case packageurl.TypeNPM, packageurl.TypePyPi:
		return pkg.Type()
	case packageurl.TypeDocker:
		if image, err := reference.ParseNormalizedNamed(pkg.IndexName()); err == nil {
			return string(OCI) + "=" + reference.Domain(image)
		}
	}
	return ""
}

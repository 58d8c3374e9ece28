package publisher

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/secret"
)

// minCredentialBytes keeps a value such as "dev" from matching ordinary prose.
const minCredentialBytes = 8

// credentials returns what the server was given and no file may repeat.
func credentials(rawURL string, header http.Header, command cli.LaunchCommand) []string {
	var all []string
	add := func(name, value string) {
		// After a scheme such as Bearer, the last word is the credential.
		value = value[strings.LastIndexByte(value, ' ')+1:]
		if len(value) >= minCredentialBytes && secret.IsCredential(name, value) {
			all = append(all, value)
		}
	}
	for _, named := range []map[string][]string{header, queryOf(rawURL)} {
		for name, values := range named {
			for _, value := range values {
				add(name, value)
			}
		}
	}
	for i := 1; i < len(command); i++ {
		if name, value, joined := strings.Cut(command[i], "="); joined {
			add(name, value)
		} else if strings.HasPrefix(command[i-1], "-") {
			add(command[i-1], command[i])
		}
	}
	return all
}

func queryOf(rawURL string) url.Values {
	_, query, _ := strings.Cut(rawURL, "?")
	values, _ := url.ParseQuery(query) // it returns the parameters that do parse
	return values
}

// publicURL reads a flag whose value will be published.
func publicURL(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	if strings.ContainsAny(text, "{}") {
		return "", errors.New("give one address; a template can be edited into the card afterwards")
	}
	origin, err := crawler.ParseOrigin(text)
	if err != nil {
		return "", err
	}
	leaks := exposesSecret(origin.URL)
	for name, values := range queryOf(origin.URL) {
		leaks = leaks || slices.ContainsFunc(values, func(value string) bool { return secret.IsCredential(name, value) })
	}
	if leaks {
		return "", errors.New("the URL seems to hold a credential, and would be published")
	}
	return origin.URL, nil
}

// exposesSecret reports whether a URL has a recognisable token in its path.
func exposesSecret(rawURL string) bool {
	address, _ := card.ParseAddress(rawURL) // a bad URL has no path
	return secret.In(address.Path)
}

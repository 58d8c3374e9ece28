// Package headerflag reads the HTTP headers that a command line names. No error
// repeats an argument or a value, since either may be a credential.
package headerflag

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// Parse reads the values of --header, each 'NAME: VALUE'.
func Parse(lines []string) (http.Header, error) {
	header := http.Header{}
	for _, line := range lines {
		name, value, found := strings.Cut(line, ":")
		if !found || !add(header, name, value) {
			return nil, errors.New("--header takes 'NAME: VALUE'")
		}
	}
	return header, nil
}

// AddFromEnvironment adds the values of --header-env, each NAME=VARIABLE.
func AddFromEnvironment(header http.Header, pairs []string) error {
	for _, pair := range pairs {
		name, variable, found := strings.Cut(pair, "=")
		switch value := os.Getenv(variable); {
		case !found || !httpguts.ValidHeaderFieldName(name):
			return errors.New("--header-env takes NAME=VARIABLE")
		case strings.TrimSpace(value) == "":
			return fmt.Errorf("the variable for the header %s is not set", name)
		case !add(header, name, value):
			return fmt.Errorf("the variable for the header %s holds a control character", name)
		}
	}
	return nil
}

// add reports whether HTTP can carry the header.
func add(header http.Header, name, value string) bool {
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
		return false
	}
	header.Add(name, value)
	return true
}

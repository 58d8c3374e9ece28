package remote

import (
	"errors"
	"net/http"

	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

// URLFlag is for the commands that take no token.
type URLFlag struct {
	URL string `name:"url" default:"http://127.0.0.1:8420" placeholder:"URL" help:"The registry (default: ${default})."`
}

// As returns a client of the registry that sends the token, which may be empty.
func (f URLFlag) As(token string) apiclient.Client {
	return apiclient.Client{URL: f.URL, Token: token, Retry: apiclient.Interactive}
}

// Flags say which registry a command talks to, and as whom.
type Flags struct {
	URLFlag
	Token string `placeholder:"TOKEN" help:"A token for it (default: the one that carded login saved)."`
	Org   string `placeholder:"NAME" help:"The organisation (default: the token's, or default for an operator)."`
	terminal.JSONFlag

	client *apiclient.OrgClient
}

// Client returns the command's one client, which asks at most once whom the token stands for.
func (f *Flags) Client() *apiclient.OrgClient {
	if f.client == nil {
		f.client = f.As(f.Token).In(f.Org)
	}
	return f.client
}

// Advise tells someone who was refused for want of a token how to give one.
func (f *Flags) Advise(err error) error {
	if f.Token == "" && apiclient.HasStatus(err, http.StatusUnauthorized) {
		return errors.New("this needs a token: set CARDED_TOKEN, or run `carded login`")
	}
	return err
}

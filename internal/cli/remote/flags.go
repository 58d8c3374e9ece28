package remote

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

// URLFlag is for the commands that take no token.
type URLFlag struct {
	URL string `name:"url" placeholder:"URL" help:"The registry (default: the one that this machine is enrolled with, or http://127.0.0.1:8420)."`
}

// As returns a client of the registry that sends the token, which may be empty.
func (f URLFlag) As(token string) apiclient.Client {
	return apiclient.Client{URL: f.URL, Token: token, Retry: apiclient.Interactive}
}

// Flags say which registry a command talks to, and as whom.
type Flags struct {
	URLFlag
	Token string `placeholder:"TOKEN" help:"A token for it (default: the one that carded login or carded enroll saved)."`
	Org   string `placeholder:"NAME" help:"The organisation (default: the token's, or default for an operator)."`
	terminal.JSONFlag

	client *apiclient.OrgClient
	out    *terminal.Printer
	// givenToken came from the flag or its variable, and asDevice means that Token is the device's.
	givenToken string
	asDevice   bool
}

// Client returns the command's one client, which asks at most once whom the token stands for.
func (f *Flags) Client() *apiclient.OrgClient {
	if f.client == nil {
		f.client = f.As(f.Token).In(f.Org)
	}
	return f.client
}

// AsDevice reports whether the token is the enrolled device's.
func (f *Flags) AsDevice() bool { return f.asDevice }

// Advise tells someone who was refused for want of a token how to give one.
func (f *Flags) Advise(err error) error {
	switch refused := apiclient.HasStatus(err, http.StatusUnauthorized); {
	case refused && f.Token == "":
		return errors.New("this needs a token: set CARDED_TOKEN, or run `carded login`")
	case refused && f.asDevice:
		return errors.New("the registry refuses this device, which is revoked or has expired: run `carded enroll --again` with a new key")
	case f.asDevice && apiclient.HasStatus(err, http.StatusForbidden):
		return fmt.Errorf("%w; this ran as the enrolled device, so set CARDED_TOKEN or run `carded login`", err)
	}
	return err
}

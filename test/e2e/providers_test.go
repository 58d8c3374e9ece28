package e2e

import (
	"bufio"
	"io"
	"maps"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/need"
	"github.com/carded-mcp/carded/test/testkit/oidctest"
)

// startProvider runs npm's oidc-provider in one of the script's shapes, and returns its issuer.
func startProvider(t *testing.T, shape string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), need.Program(t, "modern-node"), string(newScript(t, "identity-provider.mjs")), shape)
	out, err := command.StdoutPipe()
	noError(t, err)
	noError(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // the test's end kills it
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), "http://") {
			go io.Copy(io.Discard, out) //nolint:errcheck // only so that the provider never waits
			return lines.Text()
		}
	}
	t.Fatal("the provider did not start")
	return ""
}

// signInAs follows a browser's redirects, and returns the page that it ends on.
func (in *instance) signInAs(t *testing.T, person string) oidctest.Page {
	t.Helper()
	b := oidctest.NewBrowser(t)
	b.Client.CheckRedirect = nil // the registry and the provider lead only to each other
	b.Header.Set("X-Person", person)
	return b.Get(in.URL + "/auth/login")
}

func TestSignInWithProvidersAsTheyAre(t *testing.T) {
	t.Parallel()
	const admin, host = ">admin</span>", ">host</span>"
	for shape, test := range map[string]struct {
		flags string
		// sees has, for each person, what the page that they end on says.
		sees map[string]string
		// names are what the audit trail calls those who got in.
		names []string
	}{
		"entra": {
			"--oidc-group 7d2f0c1e=default:admin --oidc-role Curator=default:host",
			map[string]string{"member": admin, "namesake": admin, "assigned": host, "overage": "too many groups"},
			[]string{"Test Admin, admin@acme.example", "Test Admin, admin@acme.example", "Test Admin, busy@acme.example"},
		},
		"google": {
			"--oidc-email lead@acme.example=default:admin --oidc-domain acme.example=default:host",
			map[string]string{"named": admin, "colleague": host, "consumer": "has no access", "unverified": "has no access"},
			[]string{"Lead@acme.example", "other@acme.example"},
		},
		"keycloak": {
			"--oidc-group /security=default:admin --oidc-roles-claim realm_access.roles --oidc-role mcp-user=default:host",
			map[string]string{"member": admin, "assigned": host},
			[]string{"admin@acme.example", "user@acme.example"},
		},
		"okta": {
			"--oidc-group security=default:admin",
			map[string]string{"member": admin, "outsider": "of your groups has access"},
			[]string{"admin@acme.example"},
		},
	} {
		t.Run(shape, func(t *testing.T) {
			t.Parallel()
			in := serve(t, strings.Fields("--oidc-client-id carded --oidc-client-secret secret --oidc-issuer "+startProvider(t, shape)+" "+test.flags)...)
			for person, phrase := range test.sees {
				if page := in.signInAs(t, person); !strings.Contains(page.Body, phrase) || (page.Status == http.StatusOK) != strings.HasPrefix(phrase, ">") {
					t.Errorf("%s ends with %d, and no %q: %s", person, page.Status, phrase, page.Body)
				}
			}
			actors := map[string]bool{}
			for _, entry := range runJSON[v1.AuditList](t, in.cli, exitOK, "log", "--org", "default", "--action", "token.created").Entries {
				actors[entry.Actor] = true
			}
			if !slices.EqualFunc(slices.Sorted(maps.Keys(actors)), test.names, strings.HasPrefix) {
				t.Errorf("the trail names %v, want %q", actors, test.names)
			}
		})
	}
}

package publisher

import (
	"encoding/pem"
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
)

const (
	// The byte order mark and line ending are there to be lost by a careless reader.
	cardToSign = "\ufeff" + `{"name":"com.acme/issues","remotes":[{"type":"streamable-http","url":"https://mcp.acme.example/mcp"}]}` + "\r\n"
	// privateInstance keeps a command, ours or cosign's, away from the public Sigstore.
	privateInstance = " --signing-config config.json --trusted-root root.json"
	testKeyPassword = "correct horse"
)

var signingWorkflow = sigstoretest.GitHubWorkflow("acme/issues", "refs/tags/v1.0.0")

// A signingDesk is a working directory with a card, keys, a token, and the files
// of a Sigstore instance on loopback.
type signingDesk struct {
	*sigstoretest.Services
	t     *testing.T
	token string
}

func newSigningDesk(t *testing.T) *signingDesk {
	t.Helper()
	t.Chdir(t.TempDir())
	for _, home := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(home, t.TempDir())
	}
	d := &signingDesk{t: t}
	in, err := sigstoretest.New()
	d.check(err)
	d.Services, err = in.Serve(signingWorkflow)
	d.check(err)
	t.Cleanup(d.Close)
	d.token, err = d.Token()
	d.check(err)
	key, err := sigstoretest.NewKey()
	d.check(err)

	// The tests may themselves be running in GitHub Actions.
	for name := range d.ActionsEnv() {
		t.Setenv(name, "")
	}
	for _, name := range []string{"CARDED_KEY_PASSWORD", "COSIGN_PASSWORD"} {
		t.Setenv(name, "") // for the sake of restoring it
		d.check(os.Unsetenv(name))
	}
	d.write("card.json", []byte(cardToSign))
	d.write("config.json", d.SigningConfig())
	d.write("root.json", in.TrustedRoot())
	d.write("token", []byte(d.token+"\n"))
	d.write("key.pem", key.PrivatePEM())
	d.write("key.pub", key.PublicPEM())
	return d
}

func (d *signingDesk) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *signingDesk) write(name string, content []byte) {
	d.t.Helper()
	d.check(os.WriteFile(name, content, 0o600))
}

func (d *signingDesk) read(name string) []byte {
	d.t.Helper()
	content, err := os.ReadFile(name)
	d.check(err)
	return content
}

// encryptKey rewrites key.pem in cosign's format.
func (d *signingDesk) encryptKey() {
	d.t.Helper()
	key, err := cryptoutils.UnmarshalPEMToPrivateKey(d.read("key.pem"), nil)
	d.check(err)
	der, err := cryptoutils.MarshalPrivateKeyToEncryptedDER(key, cryptoutils.StaticPasswordFunc([]byte(testKeyPassword)))
	d.check(err)
	d.write("key.pem", pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED SIGSTORE PRIVATE KEY", Bytes: der}))
}

func (d *signingDesk) enterActions() {
	for name, value := range d.ActionsEnv() {
		d.t.Setenv(name, value)
	}
}

// carded runs a command that must exit with status, print want and show no secret.
func (d *signingDesk) carded(args string, status int, want string) string {
	d.t.Helper()
	var output strings.Builder
	got := run(d.t.Context(), strings.Fields(args), nil, &output, &output)
	if got != status || !strings.Contains(output.String(), want) {
		d.t.Fatalf("exit %d, want %d with %q in:\n%s", got, status, want, &output)
	}
	for _, secret := range append(strings.Split(d.token, "."), d.ActionsEnv()["ACTIONS_ID_TOKEN_REQUEST_TOKEN"], testKeyPassword) {
		if strings.Contains(output.String(), secret) {
			d.t.Fatalf("a secret is in:\n%s", &output)
		}
	}
	return output.String()
}

// followAdvice runs the command that ends the output of carded sign.
func (d *signingDesk) followAdvice(output string) {
	d.t.Helper()
	_, advice, _ := strings.Cut(output, "  carded verify ")
	d.carded("verify "+strings.Replace(advice, "PUBLIC_KEY_FILE", "key.pub", 1), 0, "Verified")
}

func TestSignCommand(t *testing.T) {
	for _, tt := range []struct {
		name, args string
		prepare    func(*signingDesk)
		output     string
	}{
		{"GitHub Actions", "", (*signingDesk).enterActions, signingWorkflow.Commit},
		{"token in a file", "--identity-token token", nil, signingWorkflow.Subject},
		{"token in the environment", "", func(d *signingDesk) { d.t.Setenv("CARDED_IDENTITY_TOKEN", d.token) }, "Log index"},
		{"key", "--key key.pem", nil, "--trusted-key"},
		{"key in GitHub Actions", "--key key.pem", (*signingDesk).enterActions, "key sha256:"},
		{"encrypted key", "--key key.pem", func(d *signingDesk) {
			d.encryptKey()
			d.t.Setenv("CARDED_KEY_PASSWORD", testKeyPassword)
		}, "key sha256:"},
		{"other bundle", "--identity-token token --bundle old.json", func(d *signingDesk) { d.write("old.json", nil) }, "Publish old.json"},
		{"relative endpoint", "--identity-token token", func(d *signingDesk) {
			d.write("card.json", []byte(strings.Replace(cardToSign, "https://mcp.acme.example", "", 1)))
		}, "vouches for no address"},
		{"no server", "--identity-token token", func(d *signingDesk) { d.write("card.json", []byte("{}")) }, "describes no MCP server"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			d := newSigningDesk(t)
			if tt.prepare != nil {
				tt.prepare(d)
			}
			d.followAdvice(d.carded("sign card.json "+tt.args+privateInstance, 0, tt.output))
		})
	}
}

func TestSignCommandPrintsJSON(t *testing.T) {
	d := newSigningDesk(t)
	var got signResult
	d.check(json.Unmarshal([]byte(d.carded("sign card.json --json --identity-token "+d.token+privateInstance, 0, "")), &got))
	sig := got.Signature
	if got.Bundle != "card.json.sigstore.json" || sig.Status != card.Valid || sig.Subject != signingWorkflow.Subject ||
		strings.Join(sig.Endpoints, " ") != "https://mcp.acme.example/mcp" {
		t.Errorf("got %+v", got)
	}
}

func TestSignCommandRefuses(t *testing.T) {
	const token, key = "--identity-token token", "--key key.pem"
	for _, tt := range []struct {
		name, args string
		prepare    func(*signingDesk)
		output     string
	}{
		{"no terminal", "", nil, "no terminal for a browser sign-in"},
		{"job without permission", "", func(d *signingDesk) { d.t.Setenv("GITHUB_ACTIONS", "true") }, "id-token: write"},
		{"key and token", key + " " + token, nil, "not both"},
		{"HTML", token, func(d *signingDesk) { d.write("card.json", []byte("<html></html>")) }, "not a card"},
		{"half a token", "", func(d *signingDesk) {
			d.t.Setenv("CARDED_IDENTITY_TOKEN", d.token[:strings.LastIndex(d.token, ".")])
		}, "neither a JSON Web Token nor a file"},
		{"file without a token", "--identity-token key.pub", nil, "not a JSON Web Token"},
		{"public key", "--key key.pub", nil, "not a PEM private key"},
		{"key in place of its name", "", func(d *signingDesk) { d.t.Setenv("CARDED_KEY", string(d.read("key.pem"))) }, "not the key itself"},
		{"no password", key, (*signingDesk).encryptKey, "set CARDED_KEY_PASSWORD"},
		{"wrong password", key, func(d *signingDesk) {
			d.encryptKey()
			d.t.Setenv("COSIGN_PASSWORD", "")
		}, "password is wrong"},
		{"bundle over the card", token + " --bundle ./card.json", nil, "would overwrite card.json"},
		{"bundle over the key", key + " --bundle key.pem", nil, "would overwrite key.pem"},
		{"bundle in no folder", token + " --bundle missing/b.json", nil, "cannot write the bundle"},
		{"folder as the bundle", token + " --bundle .", nil, "not a regular file"},
		{"another instance's root", token, func(d *signingDesk) {
			other, err := sigstoretest.New()
			d.check(err)
			d.write("root.json", other.TrustedRoot())
		}, "does not verify"},
		{"instance down", token, func(d *signingDesk) { d.Close() }, sigstoretest.AuthorityPath},
	} {
		t.Run(tt.name, func(t *testing.T) {
			d := newSigningDesk(t)
			if tt.prepare != nil {
				tt.prepare(d)
			}
			d.write("card.json.sigstore.json", []byte("earlier"))
			d.carded("sign card.json "+tt.args+privateInstance, terminal.ExitError, tt.output)
			if string(d.read("card.json.sigstore.json")) != "earlier" {
				t.Error("the earlier bundle was replaced")
			}
		})
	}
}

package publisher

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/internal/textfile"
	"github.com/carded-mcp/carded/verify"
)

// maxTokenFileSize is far above any identity token.
const maxTokenFileSize = 1 << 20

// A signingMethod signs as one identity or key.
type signingMethod func(instance *verify.Instance, document []byte) (verify.Signed, error)

// signingMethod finds out who signs, without contacting Sigstore.
func (c *Sign) signingMethod(ctx context.Context, out *terminal.Printer) (signingMethod, error) {
	if c.Key != "" {
		if c.IdentityToken != "" {
			return nil, errors.New("give either --key or --identity-token, not both")
		}
		key, err := c.privateKey(ctx, out)
		return func(instance *verify.Instance, document []byte) (verify.Signed, error) {
			return instance.SignWithKey(ctx, document, key)
		}, err
	}

	token, err := c.token(ctx)
	if !errors.Is(err, verify.ErrNotInActions) {
		return func(instance *verify.Instance, document []byte) (verify.Signed, error) {
			return instance.Sign(ctx, document, token)
		}, err
	}
	if !out.Interactive() {
		return nil, errors.New("there is no terminal for a browser sign-in: give --identity-token or --key, or sign in GitHub Actions")
	}
	return func(instance *verify.Instance, document []byte) (verify.Signed, error) {
		token, err := instance.SignIn(ctx, c.OIDCClientID, func(address string) { terminal.OfferSignIn(out, address) })
		if err != nil {
			return verify.Signed{}, err
		}
		return instance.Sign(ctx, document, token)
	}, nil
}

// token returns the identity token that was given, or else that of GitHub Actions.
func (c *Sign) token(ctx context.Context) (verify.Token, error) {
	if c.IdentityToken == "" {
		return verify.ActionsToken(ctx)
	}
	if token, err := verify.ParseToken(c.IdentityToken); !errors.Is(err, verify.ErrNotToken) {
		return token, err
	}
	text, err := textfile.Read(c.IdentityToken, maxTokenFileSize)
	if err != nil {
		// The cause would quote the value, which may be some other secret.
		return verify.Token{}, errors.New("--identity-token is neither a JSON Web Token nor a file that can be read")
	}
	return verify.ParseToken(string(text))
}

func (c *Sign) privateKey(ctx context.Context, out *terminal.Printer) (*verify.PrivateKey, error) {
	if strings.Contains(c.Key, "PRIVATE KEY-----") {
		// Failing to open it would print it.
		return nil, errors.New("--key takes the name of a file, not the key itself")
	}
	data, err := os.ReadFile(c.Key)
	if err != nil {
		return nil, fmt.Errorf("read key: %w", err)
	}
	key, err := verify.ParsePrivateKey(data, func() ([]byte, error) { return keyPassword(ctx, out) })
	if err != nil {
		return nil, fmt.Errorf("key %s: %w", c.Key, err)
	}
	return key, nil
}

// keyPassword has no flag, which other users could read in the process list. An
// empty variable counts, since cosign encrypts even under an empty password.
func keyPassword(ctx context.Context, out *terminal.Printer) ([]byte, error) {
	for _, name := range []string{"CARDED_KEY_PASSWORD", "COSIGN_PASSWORD"} {
		if password, ok := os.LookupEnv(name); ok {
			return []byte(password), nil
		}
	}
	tty, ok := out.In.(*os.File)
	if !ok || !out.Interactive() {
		return nil, errors.New("it is encrypted, and there is no terminal to ask on: set CARDED_KEY_PASSWORD")
	}
	fmt.Fprint(out.Err, "Password for the key: ")
	defer fmt.Fprintln(out.Err)
	return readUnechoed(ctx, int(tty.Fd()))
}

// readUnechoed is [term.ReadPassword], except that an interrupt ends it and
// turns the echo back on.
func readUnechoed(ctx context.Context, fd int) ([]byte, error) {
	state, err := term.GetState(fd)
	if err != nil {
		return nil, err
	}
	var line []byte
	done := make(chan error, 1)
	go func() {
		var err error
		line, err = term.ReadPassword(fd)
		done <- err
	}()
	select {
	case err := <-done:
		return line, err
	case <-ctx.Done():
		return nil, errors.Join(context.Cause(ctx), term.Restore(fd, state))
	}
}

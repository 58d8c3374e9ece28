package verify

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// Audience is the audience that Sigstore expects of an identity token, and the
// client id under which its issuer knows command-line tools.
const Audience = "sigstore"

// A Token is an OIDC identity token. Until it expires, whoever has it can sign
// as its subject, so no way of printing or marshalling a Token shows it.
type Token struct {
	// fmt prints a nested pointer as an address, even where it cannot call methods.
	jwt *string
}

// ErrNotToken is the error for text that is not a JSON Web Token.
var ErrNotToken = errors.New("the identity token is not a JSON Web Token")

// ParseToken checks the form and expiry of a token, for the sake of a clear
// error. Whether it is genuine is for the certificate authority to say.
func ParseToken(text string) (Token, error) {
	jwt := strings.TrimSpace(text)
	parts := strings.Split(jwt, ".")
	if len(parts) != 3 {
		return Token{}, ErrNotToken
	}
	var claims struct {
		Expiry float64 `json:"exp"`
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &claims, lenient) != nil {
		return Token{}, ErrNotToken
	}
	if expiry := time.Unix(int64(claims.Expiry), 0); claims.Expiry != 0 && time.Now().After(expiry) {
		return Token{}, fmt.Errorf("the identity token expired at %s", expiry.UTC().Format(time.RFC3339))
	}
	return Token{jwt: &jwt}, nil
}

func (t Token) reveal() string {
	if t.jwt == nil {
		return ""
	}
	return *t.jwt
}

// redact returns err without any part of the token, which a service or a proxy
// may have quoted. An error that had one no longer wraps its cause.
func (t Token) redact(err error) error {
	if err == nil {
		return nil
	}
	text := err.Error()
	for _, part := range strings.FieldsFunc(t.reveal(), func(r rune) bool { return r == '.' }) {
		text = strings.ReplaceAll(text, part, "[redacted]")
	}
	if text == err.Error() {
		return err
	}
	return errors.New(text)
}

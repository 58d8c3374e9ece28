package account_test

import (
	"crypto/rand"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/registry/account"
)

func TestGuessableTokensAreRefused(t *testing.T) {
	for _, token := range []string{
		"1234", "Zk3Qp9Xw2LmT7vB", "   Zk3Qp9Xw2L     \n", strings.Repeat("a", 300), strings.Repeat("ab12", 8), "12345678901234567890",
		"0123456789abcdef", "passwordpassword", "ChangeMe-ChangeMe!", "carded-operator-token", "qwertyuiop123456", "пароль-пароль",
	} {
		err := account.CheckOperatorToken(token)
		if err == nil || !strings.Contains(err.Error(), "openssl rand") || strings.Contains(err.Error(), token) {
			t.Errorf("%q: got %v, want the upgrade step and not the token", token, err)
		}
	}
}

func TestRandomTokensAndPassphrasesPass(t *testing.T) {
	tokens := []string{"correct horse battery staple", "released-operator-token-for-tests-only", "Zk3Qp9Xw2LmT7vB4"}
	for range 1000 {
		tokens = append(tokens, rand.Text(), hex.EncodeToString([]byte(rand.Text()[:16])))
	}
	for _, token := range tokens {
		if err := account.CheckOperatorToken(token); err != nil {
			t.Errorf("%q: %v", token, err)
		}
	}
}

package v1

import "time"

// The sizes of a page.
const (
	DefaultPageSize = 100
	MaxPageSize     = 1000
)

// Health is the body of a healthy answer.
type Health struct {
	Status string `json:"status"`
}

// The steps by which a program on a person's computer gets a token.
const (
	// SignInMethodsPath answers a GET with [SignInMethods].
	SignInMethodsPath = "/auth/methods"
	// SignInTerminalPath is the page to open, with the parameters port, challenge
	// (PKCE, by S256) and optionally org. The browser ends at that port of 127.0.0.1,
	// with the same challenge and either a code or an error.
	SignInTerminalPath = "/auth/terminal"
	// SignInTokenPath answers a POST of a [SignInCode] with a [NewToken].
	SignInTokenPath = "/auth/token"
)

// SignInLifetime leaves a person time to find a password and a second factor.
const SignInLifetime = 10 * time.Minute

// SignInMethods says how people can sign in, besides with a token.
type SignInMethods struct {
	OIDC bool `json:"oidc"`
}

// SignInCode is a code to exchange for a session, with the verifier behind its challenge.
type SignInCode struct {
	Code     string `json:"code"`
	Verifier string `json:"verifier"`
}

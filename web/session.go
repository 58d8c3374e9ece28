package web

import (
	"net/http"
	"regexp"

	"github.com/labstack/echo/v4"

	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/web/session"
)

const signInPath = "/sign-in"

// home leads to the first page that the actor has a use for.
func home(r *request) error {
	if r.actor.Role == "" && !r.Registry.Gate.Openness().Catalogue {
		return r.redirect(signInPath)
	}
	return r.redirect(r.navigation()[0][0].Href)
}

// askToSignIn leads to the sign-in, and from there back. After a form, both pages say that it did nothing.
func (r *request) askToSignIn() error {
	notice := ""
	if r.isForm() {
		notice = sessionEnded
	}
	return r.redirect(withQuery(signInPath, "next", withQuery(r.back(), noticeKey, notice), noticeKey, notice))
}

func signInForm(r *request) error { return r.show(signInPage(r, r.query("next"), "")) }

func signInWithToken(r *request) error {
	err := r.sessions.SignInWithToken(r.http, tokenIn(r.field("token")))
	if err == nil {
		return r.redirect(session.LocalPath(r.field("next")))
	}
	if refusal := failure.Explain(err); refusal.Kind == failure.Unauthenticated {
		return r.showWith(http.StatusForbidden, signInPage(r, r.field("next"), refusal.Message))
	}
	return err
}

var exportedToken = regexp.MustCompile(`\bCARDED_TOKEN=['"]?([^\s'"]+)`)

// tokenIn takes a token by itself, or in the line for a shell that it was shown in.
func tokenIn(pasted string) string {
	if found := exportedToken.FindStringSubmatch(pasted); found != nil {
		return found[1]
	}
	return pasted
}

func signOut(r *request) error {
	if err := r.sessions.SignOut(r.http); err != nil {
		return err
	}
	return r.redirect(signInPath)
}

func (c *console) refuseSignIn(e echo.Context, status int, message string) error {
	r := c.newRequest(e)
	return r.send(r.showWith(status, signInPage(r, "", message)))
}

func (c *console) confirmSignIn(e echo.Context, prompt session.Prompt) error {
	r := c.newRequest(e)
	// This form's answer redirects to the provider, or to the command line.
	e.Response().Header().Set(echo.HeaderContentSecurityPolicy, contentSecurityPolicy)
	return r.send(r.show(promptPage(prompt)))
}

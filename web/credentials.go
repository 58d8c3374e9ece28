package web

import (
	"cmp"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
)

// callbackPath names no organisation, so that one redirect URI serves them all.
const callbackPath = "/server-sign-in"

func credentialForm(r *request) error { return r.show(credentialPage(r)) }

// typedFor returns what was typed into a field of one of the page's three forms.
func (r *request) typedFor(kind v1.CredentialKind, name string, nth int) string {
	if values := r.form()[name]; r.field("kind") == string(kind) && nth < len(values) {
		return values[nth]
	}
	return ""
}

// addSignedIn takes one of the three forms for a server behind sign-in.
func addSignedIn(r *request) error {
	request := v1.CredentialRequest{
		URL: r.field("target"), Scopes: strings.Fields(r.field("scopes")),
		Client: v1.OAuthClient{ID: r.field("client_id"), Secret: r.field("client_secret"), Issuer: r.field("client_issuer")},
	}
	switch v1.CredentialKind(r.field("kind")) {
	case v1.CredentialSignIn:
		return beginServerSignIn(r, v1.ServerSignInRequest{URL: request.URL, RedirectURI: r.callbackURL(), Client: request.Client, Scopes: request.Scopes})
	case v1.CredentialHeaders:
		names, values := r.form()["header_name"], r.form()["header_value"]
		request.Headers = map[string]string{}
		for i, name := range names[:min(len(names), len(values))] {
			if name+values[i] != "" {
				request.Headers[strings.TrimSpace(name)] = values[i]
			}
		}
	}
	origin, err := r.Registry.Origins.SetCredential(r.ctx, r.actor, r.org, request)
	if err != nil {
		return err
	}
	return crawlSignedIn(r, origin)
}

// callbackURL is on the site that the browser uses, since only that has its session's cookie.
func (r *request) callbackURL() string {
	req := r.http.Request()
	return cmp.Or(req.Header.Get("Origin"), r.http.Scheme()+"://"+req.Host) + callbackPath
}

// beginServerSignIn shows a link to the issuer and does not redirect there, so that the
// admin sees where it leads and forms can go on being held to this site.
func beginServerSignIn(r *request, request v1.ServerSignInRequest) error {
	begun, err := r.Registry.Origins.BeginSignIn(r.ctx, r.actor, r.org, request)
	if err != nil {
		return err
	}
	r.repeatable = true // a link to an issuer works only once
	return r.show(continuePage(r, begun))
}

// finishServerSignIn is where the issuer sends the browser. It needs no form token: the
// state is known only to the session that began the sign-in, and works for no other.
func finishServerSignIn(r *request) error {
	r.org = r.homeOrg
	origin, err := r.Registry.Origins.FinishSignIn(r.ctx, r.actor, v1.ServerSignInAnswer{
		State: r.query("state"), Code: r.query("code"), Issuer: r.query("iss"), Error: r.query("error"),
	})
	if err != nil {
		return err
	}
	r.org = origin.Owner
	return crawlSignedIn(r, origin)
}

func crawlSignedIn(r *request, origin v1.Origin) error {
	report, err := r.Registry.Origins.Crawl(r.ctx, r.actor, origin.ID)
	if err != nil {
		return err
	}
	if report.Failed || report.CredentialFailed {
		return r.done("/origins/"+origin.ID, "credential-failed")
	}
	return r.done("/origins/"+origin.ID, "credential-stored")
}

func removeCredential(r *request) error {
	data, err := r.origin(r.id())
	if err != nil {
		return err
	}
	if !r.confirmed() {
		return r.ask(question{
			Title:       "Remove the credential for " + data.URL + "?",
			Consequence: "The origin is then crawled anonymously, and changes behind the sign-in go unseen. The credential is deleted here, and not revoked where it was issued.",
			Button:      "Remove the credential",
		}.affecting(data.Servers...))
	}
	if _, err := r.Registry.Origins.RemoveCredential(r.ctx, r.actor, data.ID); err != nil {
		return err
	}
	return r.done("/origins/"+data.ID, "credential-removed")
}

func (r *request) credentialFormFor(url string) string {
	return withQuery(r.at("/add/signed-in"), "target", url)
}

// Package web is the console: pages rendered on the server, which call the same
// use cases as the API.
//
// The pages run no script and load nothing from another site. A publisher's text
// reaches them only as escaped text, never as a link or an image. The one link to
// another site is that to the issuer at which an admin asked to sign in.
package web

//go:generate go tool templ generate -log-level error

import (
	"embed"
	"log/slog"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"github.com/carded-mcp/carded/registry"
	"github.com/carded-mcp/carded/web/session"
)

//go:embed static
var static embed.FS

// Config holds the console's parts.
type Config struct {
	Registry *registry.Registry
	Logger   *slog.Logger
	// ClientOf returns what a request's sender is rate-limited by.
	ClientOf func(echo.Context) string
	// OpenAPI is what the API reference is drawn from.
	OpenAPI *huma.OpenAPI
}

type console struct {
	Config
	sessions *session.Sessions
}

// Mount adds the console, with sign-in, to a router.
func Mount(router *echo.Echo, config Config) {
	c := &console{Config: config}
	c.sessions = session.Mount(router, session.Config{
		Registry: config.Registry, Logger: config.Logger, ClientOf: config.ClientOf, Refuse: c.refuseSignIn, Confirm: c.confirmSignIn,
	})
	router.GET("/static/:name", serveStatic)

	open := func(method, path string, show handler) { router.Add(method, path, c.serve(show, anyone)) }
	open(http.MethodGet, "/", home)
	open(http.MethodGet, "/sign-in", signInForm)
	open(http.MethodPost, "/sign-in", signInWithToken)
	open(http.MethodPost, "/sign-out", signOut)
	open(http.MethodGet, "/reference", reference)
	open(http.MethodGet, "/publish", submissionForm)
	open(http.MethodPost, "/publish", submit)
	open(http.MethodPost, "/publish/verify", verifySubmission)
	open(http.MethodGet, callbackPath, finishServerSignIn)

	// These pages serve an organisation and, under /public, those who have none: a
	// publisher, or anyone while the catalogue is open.
	for _, base := range []string{orgPrefix + ":org", publicBase} {
		get := func(path string, show handler) { router.GET(base+path, c.serve(show, inScope)) }
		post := func(path string, act handler) { router.POST(base+path, c.serve(act, inScope)) }
		get("/servers", catalogue)
		get("/servers/:id", serverDetail)
		get("/servers/:id/diff", versionDiff)
		get("/servers/:id/fact", factDetail)
		get("/origins/:id", originDetail)
		post("/origins/:id/crawl", crawlOrigin)
		post("/origins/:id/lint", lintOrigin)
		post("/origins/:id/withdraw", withdrawOrigin)
		post("/revocations", revoke)
	}

	const base = orgPrefix + ":org"
	router.GET(base, c.serve(overview, inScope))
	router.GET(base+"/revocations", c.serve(revocations, inScope))
	router.GET(base+"/connect", c.serve(connect, inScope))
	router.GET(base+"/connect/:format", c.serve(downloadExport, inScope))

	get := func(path string, show handler) { router.GET(base+path, c.serve(show, curators)) }
	post := func(path string, act handler) { router.POST(base+path, c.serve(act, curators)) }
	get("/add", addForm)
	post("/add", add)
	get("/add/signed-in", credentialForm)
	post("/add/signed-in", addSignedIn)
	post("/origins/:id/credential/remove", removeCredential)
	get("/origins", origins)
	get("/queue", queue)
	post("/queue", reviewTicked)
	post("/queue/approve", approveTicked)
	post("/queue/dismiss", dismiss)
	post("/queue/release", askRelease)
	post("/queue/list", listWanted)
	get("/servers/:id/review", showReview)
	post("/servers/:id/review", answerReview)
	post("/servers/:id/withdraw", withdrawApproval)
	post("/servers/:id/retire", retire)
	post("/servers/:id/pin-signer", pinSigner)
	get("/policy", policyForm)
	post("/policy", changePolicy)
	post("/revocations/:id/lift", lift)
	get("/revocations/:id", exposure)
	get("/inventory", inventory)
	get("/inventory.csv", downloadInventory)
	get("/audit", auditTrail)
	get("/devices", devices)
	post("/devices", createEnrollment)
	post("/devices/:id/revoke", revokeDevice)
	post("/enrollments/:id/revoke", revokeEnrollment)
	get("/tokens", tokens)
	post("/tokens", createToken)
	post("/tokens/:id/revoke", revokeToken)
	get("/webhooks", webhooks)
	post("/webhooks", addWebhook)
	get("/webhooks/:id", deliveries)
	post("/webhooks/:id/test", testWebhook)
	post("/webhooks/:id/delete", deleteWebhook)
	post("/servers/:id/export-name", setExportName)
	post("/connect", changeBasePath)
}

func serveStatic(c echo.Context) error {
	c.Response().Header().Set(echo.HeaderCacheControl, "max-age=300")
	return echo.StaticFileHandler("static/"+c.Param("name"), static)(c)
}

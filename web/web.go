// Package web is the console: pages rendered on the server, which call the same
// use cases as the API.
//
// The pages work without their one script, and load nothing from another site. A publisher's text
// reaches them only as escaped text, never as a link or an image. The one link to
// another site is that to the issuer at which an admin asked to sign in.
package web

//go:generate go tool templ generate -log-level error

import (
	"embed"
	"log/slog"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"github.com/carded-mcp/carded/registry"
	"github.com/carded-mcp/carded/registry/trail"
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
	// pages are those that a form can return to, by their routes.
	pages map[string]page
	// questions are the routes of [routes.ask].
	questions map[string]bool
}

type page struct {
	show handler
	who  audience
}

// routes adds those below one path that are for one audience.
type routes struct {
	*console
	router *echo.Echo
	base   string
	who    audience
}

func (rs routes) get(path string, show handler) {
	rs.pages[rs.base+path] = page{show, rs.who}
	rs.file(path, show)
}

// file is [routes.get] for what is not a page.
func (rs routes) file(path string, send handler) { rs.router.GET(rs.base+path, rs.serve(send, rs.who)) }

func (rs routes) post(path string, act handler) { rs.router.POST(rs.base+path, rs.serve(act, rs.who)) }

// ask is [routes.post] for a handler that changes nothing until its question is confirmed.
// Such a handler may be run for a form of an earlier session, to ask again.
func (rs routes) ask(path string, act handler) {
	rs.questions[rs.base+path] = true
	rs.post(path, act)
}

// Mount adds the console, with sign-in, to a router.
func Mount(router *echo.Echo, config Config) {
	c := &console{Config: config, pages: map[string]page{}, questions: map[string]bool{}}
	c.sessions = session.Mount(router, session.Config{
		Registry: config.Registry, Logger: config.Logger, ClientOf: config.ClientOf, Refuse: c.refuseSignIn, Confirm: c.confirmSignIn,
	})
	router.GET("/static/:name", serveStatic)

	router.HTTPErrorHandler = c.answerStrays(router.HTTPErrorHandler)

	const org = orgPrefix + ":org"
	routeOpen(routes{c, router, "", anyone})
	routeScoped(routes{c, router, publicBase, inScope})
	routeScoped(routes{c, router, org, inScope})
	routeMembers(routes{c, router, org, inScope})
	routeCurators(routes{c, router, org, curators})
}

func routeOpen(rs routes) {
	rs.file("/", home)
	rs.get(signInPath, signInForm)
	rs.post(signInPath, repeatable(signInWithToken))
	rs.post("/sign-out", repeatable(signOut))
	rs.get("/reference", reference)
	rs.get("/publish", submissionForm)
	rs.post("/publish", repeatable(submit))
	rs.get(proofPath, showProof)
	rs.post("/publish/verify", verifySubmission)
	rs.file(callbackPath, finishServerSignIn)
}

// routeScoped has the pages that serve an organisation and, under /public, those who have
// none: a publisher, or anyone while the catalogue is open.
func routeScoped(rs routes) {
	rs.get("/servers", catalogue)
	rs.get("/servers/:id", serverDetail)
	rs.get("/servers/:id/diff", versionDiff)
	rs.get("/servers/:id/fact", factDetail)
	rs.get("/origins/:id", originDetail)
	rs.post("/origins/:id/crawl", crawlOrigin)
	rs.post("/origins/:id/lint", repeatable(lintOrigin))
	rs.ask("/origins/:id/withdraw", withdrawOrigin)
	rs.ask("/revocations", revoke)
	rs.ask("/revocations/:id/lift", lift)
}

func routeMembers(rs routes) {
	rs.get("", overview)
	rs.get("/revocations", revocations)
	rs.get("/connect", connect)
	rs.file("/connect/:format", downloadExport)
}

func routeCurators(rs routes) {
	rs.get("/add", addForm)
	rs.post("/add", add)
	rs.get("/add/signed-in", credentialForm)
	rs.post("/add/signed-in", addSignedIn)
	rs.ask("/origins/:id/credential/remove", removeCredential)
	rs.get("/origins", origins)
	rs.get("/queue", queue)
	rs.post("/queue", repeatable(reviewTicked))
	rs.post("/queue/approve", repeatable(approveTicked))
	rs.ask("/queue/dismiss", dismiss)
	rs.post("/queue/release", repeatable(askRelease))
	rs.post("/queue/list", listWanted)
	rs.get("/servers/:id/review", showReview)
	rs.post("/servers/:id/review", repeatable(answerReview))
	rs.ask("/servers/:id/withdraw", withdrawApproval)
	rs.ask("/servers/:id/retire", retire)
	rs.ask("/servers/:id/pin-signer", pinSigner)
	rs.post("/servers/:id/export-name", setExportName)
	rs.get("/policy", policyForm)
	rs.post("/policy", changePolicy)
	rs.get("/revocations/:id", exposure)
	rs.get("/inventory", inventory)
	rs.file("/inventory.csv", downloadInventory)
	rs.get("/audit", auditTrail)
	rs.file("/"+trail.CSV.File, downloadAudit(trail.CSV))
	rs.file("/"+trail.JSONLines.File, downloadAudit(trail.JSONLines))
	rs.get("/devices", devices)
	rs.post("/devices", createEnrollment)
	rs.ask("/devices/:id/revoke", revokeDevice)
	rs.ask("/enrollments/:id/revoke", revokeEnrollment)
	rs.get("/tokens", tokens)
	rs.post("/tokens", createToken)
	rs.ask("/tokens/:id/revoke", revokeToken)
	rs.get("/webhooks", webhooks)
	rs.post("/webhooks", addWebhook)
	rs.get("/webhooks/:id", deliveries)
	rs.post("/webhooks/:id/test", testWebhook)
	rs.ask("/webhooks/:id/delete", deleteWebhook)
	rs.post("/connect", changeBasePath)
}

func serveStatic(c echo.Context) error {
	c.Response().Header().Set(echo.HeaderCacheControl, "max-age=300")
	return echo.StaticFileHandler("static/"+c.Param("name"), static)(c)
}

package sigstoretest

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/go-json-experiment/json"
	prototrustroot "github.com/sigstore/protobuf-specs/gen/pb-go/trustroot/v1"
	"github.com/sigstore/sigstore-go/pkg/root"
)

// The paths of the services below [Server.URL].
const (
	AuthorityPath = "/fulcio"
	LogPath       = "/rekor"
	TimestampPath = "/timestamp"
	IssuerPath    = "/oidc"
)

// A Services offers an instance over HTTP on loopback, by the protocols of Fulcio,
// Rekor v1, RFC 3161, OpenID Connect and GitHub Actions' token service. Like
// those, it checks tokens, proofs of possession and the signatures that it logs.
type Services struct {
	// URL has no trailing slash.
	URL string

	instance *Instance
	issuer   *issuer
	http     *httptest.Server
}

// Serve starts a server at which whoever signs in, or asks as a GitHub Actions
// job, is id. The caller must close it.
func (in *Instance) Serve(id Identity) (*Services, error) {
	key, err := NewKey()
	if err != nil {
		return nil, fmt.Errorf("create OIDC issuer: %w", err)
	}
	mux := http.NewServeMux()
	s := &Services{instance: in, http: httptest.NewServer(mux)}
	s.URL = s.http.URL
	s.issuer = &issuer{url: s.URL + IssuerPath, key: key, id: id, jobSecret: rand.Text(), grants: map[string]grant{}}

	mux.Handle("POST "+AuthorityPath+"/api/v2/signingCert", handler(s.signingCert))
	mux.Handle("POST "+LogPath+"/api/v1/log/entries", handler(s.createLogEntry))
	mux.Handle("POST "+TimestampPath, handler(s.timestamp))
	mux.Handle(IssuerPath+"/", http.StripPrefix(IssuerPath, s.issuer.routes()))
	return s, nil
}

// Close stops the server.
func (s *Services) Close() { s.http.Close() }

// SigningConfig returns the signing config that names the instance's services
// at this server, and no other host.
func (s *Services) SigningConfig() []byte {
	at := func(path string) []root.Service {
		return []root.Service{{URL: s.URL + path, MajorAPIVersion: 1, ValidityPeriodStart: validFrom, Operator: "sigstoretest"}}
	}
	var logs, timestamps []root.Service
	if s.instance.has(TransparencyLog) {
		logs = at(LogPath)
	}
	if s.instance.has(TimestampAuthority) {
		timestamps = at(TimestampPath)
	}
	anyOne := root.ServiceConfiguration{Selector: prototrustroot.ServiceSelector_ANY}

	// Both calls fail only for a media type or text that is never used here.
	config, err := root.NewSigningConfig(root.SigningConfigMediaType02, at(AuthorityPath), at(IssuerPath), logs, anyOne, timestamps, anyOne)
	if err != nil {
		panic(err)
	}
	data, err := config.MarshalJSON()
	if err != nil {
		panic(err)
	}
	return data
}

// Token returns a fresh identity token for the server's identity.
func (s *Services) Token() (string, error) { return s.issuer.mint(audience, "") }

// ActionsEnv returns the environment of a GitHub Actions job that may ask this
// server for an identity token.
func (s *Services) ActionsEnv() map[string]string {
	return map[string]string{
		"GITHUB_ACTIONS":                 "true",
		"ACTIONS_ID_TOKEN_REQUEST_URL":   s.issuer.url + "/actions?api-version=2.0",
		"ACTIONS_ID_TOKEN_REQUEST_TOKEN": s.issuer.jobSecret,
	}
}

// A handler's error is the client's fault.
type handler func(http.ResponseWriter, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h(w, r); err != nil {
		// The shape is that of Fulcio's and Rekor's errors.
		_ = reply(w, http.StatusBadRequest, struct {
			Code    int    `json:"code"`
			Message string `json:"message"`
		}{http.StatusBadRequest, err.Error()})
	}
}

func reply[T any](w http.ResponseWriter, status int, body T) error {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	return json.MarshalWrite(w, body)
}

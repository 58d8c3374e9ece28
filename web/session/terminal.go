package session

import (
	"net/http"
	"net/netip"
	"net/url"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/signin"
)

func (s *Sessions) methods(c echo.Context) error {
	return writeJSON(c, v1.SignInMethods{OIDC: s.HasOIDC()})
}

// confirmTerminal asks first. A provider that knows the browser answers at once,
// so otherwise a mere link would hand a session to whatever listens on a port.
func (s *Sessions) confirmTerminal(c echo.Context) error {
	if _, err := terminalRequest(c); err != nil {
		return err
	}
	return s.config.Confirm(c, Prompt{
		Title:  "Sign in the command line",
		Text:   "A program on this computer asks to use the registry as you. Continue only if you have just run carded login.",
		Button: "Continue",
	})
}

func (s *Sessions) loginTerminal(c echo.Context) error {
	request, err := terminalRequest(c)
	if err != nil {
		return err
	}
	if err := s.begin(c, request); err != nil {
		return s.answerTerminal(c, request, "", err)
	}
	return nil
}

var errTerminalRequest = &failure.Error{Kind: failure.Invalid, Message: "this address is incomplete; open the whole of the one that carded login printed"}

func terminalRequest(c echo.Context) (signin.Request, error) {
	request := signin.Request{Org: c.QueryParam("org"), Challenge: c.QueryParam("challenge"), Return: c.QueryParam("port")}
	if _, ok := loopbackAt(request.Return); !ok || request.Challenge == "" {
		return request, errTerminalRequest
	}
	return request, nil
}

// loopbackAt takes nothing but a port, so a code cannot leave the computer.
func loopbackAt(port string) (netip.AddrPort, bool) {
	number, err := strconv.ParseUint(port, 10, 16)
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), uint16(number)), err == nil && number > 0
}

// answerTerminal passes on a failure too, so that the program stops waiting.
func (s *Sessions) answerTerminal(c echo.Context, request signin.Request, code string, failed error) error {
	address, ok := loopbackAt(request.Return)
	if !ok {
		return errTerminalRequest
	}
	answer := url.Values{"challenge": {request.Challenge}}
	if failed != nil {
		answer.Set("error", s.explain(c, failed).Message)
	} else {
		answer.Set("code", code)
	}
	return c.Redirect(http.StatusSeeOther, "http://"+address.String()+"/?"+answer.Encode())
}

const maxTokenRequestBytes = 4 << 10

// redeemCode leaves its errors to the router, which writes them as the API's.
func (s *Sessions) redeemCode(c echo.Context) error {
	var request v1.SignInCode
	if json.UnmarshalRead(http.MaxBytesReader(c.Response(), c.Request().Body, maxTokenRequestBytes), &request) != nil {
		return &failure.Error{Kind: failure.Invalid, Message: "the body must be JSON with a code and a verifier"}
	}
	session, err := s.registry.SignIns.RedeemCode(c.Request().Context(), s.config.ClientOf(c), request.Code, request.Verifier)
	if err != nil {
		return err
	}
	return writeJSON(c, session)
}

func writeJSON[Body any](c echo.Context, body Body) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
	return c.JSONBlob(http.StatusOK, encoded)
}

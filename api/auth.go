package api

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/labstack/echo/v4"

	"github.com/carded-mcp/carded/registry/access"
)

// An operation needs a token unless it has one of these as its security.
var (
	// public operations take no notice of a token.
	public = []map[string][]string{{}}
	// optional operations check a token if there is one, and leave the rest to the registry.
	optional = []map[string][]string{{"bearer": {}}, {}}
)

func withoutToken(op huma.Operation) huma.Operation {
	op.Security = public
	return op
}

func openIf(open bool, op huma.Operation) huma.Operation {
	if open {
		op.Security = optional
	}
	return op
}

// securityOf reads an operation's security, so that what is enforced is what is described.
func securityOf(op *huma.Operation) (readsToken, admitsStrangers bool) {
	for _, schemes := range op.Security {
		readsToken, admitsStrangers = readsToken || len(schemes) > 0, admitsStrangers || len(schemes) == 0
	}
	return readsToken, admitsStrangers
}

// caller is who made a request.
type caller struct {
	actor access.Actor
	// client stands for the caller's network address, where a token is optional.
	client string
}

type callerKey struct{}

func callerOf(ctx context.Context) caller {
	c, _ := ctx.Value(callerKey{}).(caller)
	return c
}

func (s *server) authenticate(r *http.Request) (access.Actor, error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		secret = ""
	}
	return s.registry.Accounts.Authenticate(strings.TrimSpace(secret))
}

// identify runs before a body is read.
func (s *server) identify(ctx huma.Context, next func(huma.Context)) {
	c := humaecho.UnwrapV4(ctx)
	readsToken, admitsStrangers := securityOf(ctx.Operation())
	var who caller
	if admitsStrangers {
		who.client = ClientOf(c)
	}
	if !admitsStrangers || readsToken && c.Request().Header.Get("Authorization") != "" {
		var err error
		if who.actor, err = s.authenticate(c.Request()); err != nil {
			c.Error(err)
			return
		}
	}
	next(huma.WithValue(ctx, callerKey{}, who))
}

// ipv6Site is the size of the block that one customer usually has.
const ipv6Site = 56

// ClientOf returns what a request's sender is rate-limited by.
func ClientOf(c echo.Context) string {
	address, err := netip.ParseAddr(c.RealIP())
	address = address.Unmap()
	if err != nil || address.Is4() {
		return address.String()
	}
	return netip.PrefixFrom(address, ipv6Site).Masked().String()
}

// extractIP believes X-Forwarded-For only as far back as the given proxies wrote it.
func extractIP(proxies []netip.Prefix) echo.IPExtractor {
	options := []echo.TrustOption{echo.TrustLoopback(false), echo.TrustLinkLocal(false), echo.TrustPrivateNet(false)}
	for _, proxy := range proxies {
		address := proxy.Masked().Addr()
		options = append(options, echo.TrustIPRange(&net.IPNet{IP: address.AsSlice(), Mask: net.CIDRMask(proxy.Bits(), address.BitLen())}))
	}
	return echo.ExtractIPFromXFFHeader(options...)
}

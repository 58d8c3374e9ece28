package verify

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	prototrustroot "github.com/sigstore/protobuf-specs/gen/pb-go/trustroot/v1"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/sign"
)

const (
	// oidcAPIVersion is the only version that signing configs give an issuer.
	oidcAPIVersion = 1
	// timelessRekor is the first version of Rekor that leaves the time of an
	// entry to a timestamp authority.
	timelessRekor = 2
)

// services are the ones chosen from a signing config. An instance that is used
// only with keys needs no authority, and only a browser needs the issuer.
type services struct {
	authority, issuer string
	logs, timestamps  []root.Service
}

// parseServices chooses among the services that are in operation now. It
// refuses a choice that could never give a valid signature, since finding that
// out later would leave a useless entry in a permanent log.
func parseServices(data []byte) (services, error) {
	config, err := parseSigningConfig(data)
	if err != nil {
		return services{}, err
	}
	var s services
	now := time.Now()
	// An instance may lack either. Only a way of signing that needs it reports that.
	if authority, err := root.SelectService(config.FulcioCertificateAuthorityURLs(), sign.FulcioAPIVersions, now); err == nil {
		s.authority = strings.TrimSuffix(authority.URL, "/")
	}
	if issuer, err := root.SelectService(config.OIDCProviderURLs(), []uint32{oidcAPIVersion}, now); err == nil {
		s.issuer = issuer.URL
	}
	s.logs, err = choose(config.RekorLogURLs(), config.RekorLogURLsConfig(), sign.RekorAPIVersions, now)
	if err != nil {
		return services{}, fmt.Errorf("transparency logs: %w", err)
	}
	s.timestamps, err = choose(config.TimestampAuthorityURLs(), config.TimestampAuthorityURLsConfig(), sign.TimestampAuthorityAPIVersions, now)
	if err != nil {
		return services{}, fmt.Errorf("timestamp authorities: %w", err)
	}
	tellsTime := func(log root.Service) bool { return log.MajorAPIVersion < timelessRekor }
	if len(s.timestamps) == 0 && !slices.ContainsFunc(s.logs, tellsTime) {
		return services{}, errors.New("it has no timestamp authority and no Rekor v1 log, so nothing could vouch for the time of signing")
	}
	return s, nil
}

// parseSigningConfig fills in the rules of selection that a file leaves out,
// which sigstore-go would dereference.
func parseSigningConfig(data []byte) (*root.SigningConfig, error) {
	config, err := root.NewSigningConfigProtobuf(data)
	if err != nil {
		return nil, err
	}
	anyOne := &prototrustroot.ServiceConfiguration{Selector: prototrustroot.ServiceSelector_ANY}
	config.RekorTlogConfig = cmp.Or(config.RekorTlogConfig, anyOne)
	config.TsaConfig = cmp.Or(config.TsaConfig, anyOne)
	return root.NewSigningConfigFromProtobuf(config)
}

// choose is [root.SelectServices] for a kind of service that an instance may lack.
func choose(offered []root.Service, rule root.ServiceConfiguration, versions []uint32, now time.Time) ([]root.Service, error) {
	if len(offered) == 0 {
		return nil, nil
	}
	return root.SelectServices(offered, rule, versions, now)
}

// checkConfidential refuses a URL that a token must not travel to or from.
func checkConfidential(rawURL string) error {
	u, err := url.Parse(rawURL)
	if err != nil {
		return err
	}
	addr, _ := netip.ParseAddr(u.Hostname()) // a name is the zero address, which is not loopback
	if u.Scheme == "https" || u.Scheme == "http" && (addr.IsLoopback() || u.Hostname() == "localhost") {
		return nil
	}
	return fmt.Errorf("%s would carry an identity token, so it must use HTTPS or be on loopback", u.Redacted())
}

package fetch

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
)

// LoadRootCAs returns the system's certificate authorities together with those
// in the given PEM files. A file without a certificate is an error, so that a
// wrong path shows at start-up. Given no files it returns nil, which
// [Config.RootCAs] takes for the system's pool.
func LoadRootCAs(files []string) (*x509.CertPool, error) {
	if len(files) == 0 {
		return nil, nil
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("loading the system's certificate authorities: %w", err)
	}
	for _, file := range files {
		pem, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("loading a certificate authority: %w", err)
		}
		if !pool.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("loading a certificate authority: %s holds no PEM certificate", file)
		}
	}
	return pool, nil
}

// handshake secures conn and verifies that host is at its other end. It closes
// conn if that fails.
func (d *dialer) handshake(ctx context.Context, conn net.Conn, host string, protocols ...string) (net.Conn, error) {
	secured := tls.Client(conn, &tls.Config{
		ServerName: host,
		RootCAs:    d.roots,
		NextProtos: protocols,
		MinVersion: tls.VersionTLS12,
	})
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return secured, nil
}

func tlsFailure(peer string, err error) *Error {
	if isTimeout(err) {
		return &Error{CodeTimeout, "the TLS handshake with " + peer + " took too long", err}
	}
	return &Error{CodeTLSFailed, peer + " " + tlsReason(err), err}
}

func tlsReason(err error) string {
	var (
		unknown   x509.UnknownAuthorityError
		wrongName x509.HostnameError
		invalid   x509.CertificateInvalidError
		rejected  *tls.CertificateVerificationError
		notTLS    tls.RecordHeaderError
	)
	switch {
	case errors.As(err, &unknown):
		return "has a certificate from an unknown authority"
	case errors.As(err, &wrongName):
		return "has a certificate for another name"
	case errors.As(err, &invalid) && invalid.Reason == x509.Expired:
		return "has a certificate that has expired or is not yet valid"
	case errors.As(err, &rejected):
		return "has an invalid certificate"
	case errors.As(err, &notTLS):
		return "does not speak TLS on this port"
	default:
		return "did not complete the TLS handshake"
	}
}

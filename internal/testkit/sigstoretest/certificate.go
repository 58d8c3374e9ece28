package sigstoretest

import (
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
)

// A credential is a key and, unless it signs as a bare key, its certificate.
type credential struct {
	key  *Key
	cert *x509.Certificate
}

// newCredential generates a key and has parent certify it. With no parent the
// certificate is self-signed.
func newCredential(template *x509.Certificate, parent *credential) (*credential, error) {
	key, err := NewKey()
	if err != nil {
		return nil, err
	}
	if parent == nil {
		parent = &credential{key: key, cert: template}
	}
	return parent.certify(template, key)
}

func (c *credential) certify(template *x509.Certificate, key *Key) (*credential, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, c.cert, key.private.Public(), c.key.private)
	if err != nil {
		return nil, err
	}
	cert, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	return &credential{key: key, cert: cert}, nil
}

func authorityTemplate(name string, usages ...x509.ExtKeyUsage) *x509.Certificate {
	return &x509.Certificate{
		Subject:               pkix.Name{Organization: []string{"sigstoretest"}, CommonName: name},
		NotBefore:             validFrom,
		NotAfter:              validUntil,
		KeyUsage:              x509.KeyUsageCertSign,
		ExtKeyUsage:           usages,
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
}

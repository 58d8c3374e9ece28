package sigstoretest

import (
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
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
	cert, err := parent.certify(template, key.private.Public())
	if err != nil {
		return nil, err
	}
	return &credential{key: key, cert: cert}, nil
}

func (c *credential) certify(template *x509.Certificate, key crypto.PublicKey) (*x509.Certificate, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, c.cert, key, c.key.private)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

func certificatePEM(cert *x509.Certificate) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Raw})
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

package sigstoretest

import (
	"crypto"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/sigstore/sigstore-go/pkg/fulcio/certificate"
)

// certificateLifetime is that of Fulcio's certificates.
const certificateLifetime = 10 * time.Minute

// A certificateAuthority stands in for Fulcio.
type certificateAuthority struct {
	root, intermediate *credential
}

func newCertificateAuthority() (*certificateAuthority, error) {
	root, err := newCredential(authorityTemplate("root"), nil)
	if err != nil {
		return nil, err
	}
	intermediate, err := newCredential(authorityTemplate("intermediate", x509.ExtKeyUsageCodeSigning), root)
	if err != nil {
		return nil, err
	}
	return &certificateAuthority{root: root, intermediate: intermediate}, nil
}

// issue returns a short-lived certificate that binds key to id.
func (in *Instance) issue(key crypto.PublicKey, id Identity, at time.Time) (*x509.Certificate, error) {
	template, err := leafTemplate(id, at)
	if err != nil {
		return nil, err
	}
	issuer := in.ca.intermediate
	leaf, err := issuer.certify(template, key)
	if err != nil || !in.has(CertificateLog) {
		return leaf, err
	}
	// The log signs the certificate as it is without the SCT, which then goes
	// into an otherwise identical one.
	sct, err := sctExtension(in.ctKey, leaf, issuer.key, at)
	if err != nil {
		return nil, err
	}
	template.SerialNumber = leaf.SerialNumber
	template.ExtraExtensions = append(template.ExtraExtensions, sct)
	return issuer.certify(template, key)
}

func leafTemplate(id Identity, at time.Time) (*x509.Certificate, error) {
	extensions, err := identityExtensions(id)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		NotBefore:       at,
		NotAfter:        at.Add(certificateLifetime),
		KeyUsage:        x509.KeyUsageDigitalSignature,
		ExtKeyUsage:     []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning},
		ExtraExtensions: extensions,
	}
	switch subject, err := url.Parse(id.Subject); {
	case err == nil && subject.IsAbs():
		template.URIs = []*url.URL{subject}
	case strings.Contains(id.Subject, "@"):
		template.EmailAddresses = []string{id.Subject}
	default:
		return nil, fmt.Errorf("subject %q is neither a URL nor an email address", id.Subject)
	}
	return template, nil
}

func identityExtensions(id Identity) ([]pkix.Extension, error) {
	var workflow string
	if id.Workflow != "" {
		workflow = id.Workflow + "@" + id.Ref
	}
	claims := []struct {
		oid   asn1.ObjectIdentifier
		value string
	}{
		{certificate.OIDIssuerV2, id.Issuer},
		{certificate.OIDBuildSignerURI, workflow},
		{certificate.OIDSourceRepositoryURI, id.Repository},
		{certificate.OIDSourceRepositoryDigest, id.Commit},
		{certificate.OIDSourceRepositoryRef, id.Ref},
		{certificate.OIDSourceRepositoryIdentifier, id.RepositoryID},
		{certificate.OIDSourceRepositoryOwnerIdentifier, id.OwnerID},
		{certificate.OIDBuildConfigURI, workflow},
	}
	var extensions []pkix.Extension
	for _, claim := range claims {
		if claim.value == "" {
			continue
		}
		der, err := asn1.MarshalWithParams(claim.value, "utf8")
		if err != nil {
			return nil, err
		}
		extensions = append(extensions, pkix.Extension{Id: claim.oid, Value: der})
	}
	return extensions, nil
}

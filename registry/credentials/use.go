package credentials

import (
	"cmp"
	"context"
	"net/http"

	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/internal/secret"
	"github.com/carded-mcp/carded/store"
)

// inUse is one crawl's hold on a credential.
type inUse struct {
	keeper   *Keeper
	row      store.Credential
	endpoint crawler.Origin
	value    value
	// unopened is why there is no value.
	unopened error
	// secrets are all that the credential has held during the crawl.
	secrets []string
}

// Open returns an origin's credential for one crawl. One that cannot be decrypted fails
// when it is used, so that the crawl records why.
func (k *Keeper) Open(ctx context.Context, originID string) (crawler.Credential, error) {
	row, err := k.store.Credential(ctx, originID)
	if err != nil {
		return nil, err
	}
	c := &inUse{keeper: k, row: row}
	c.value, c.unopened = unseal[value](k.keys, row.Sealed, bindingOf(row))
	c.endpoint, err = crawler.ParseOrigin(cmp.Or(c.value.URL, row.Endpoint))
	return c, err
}

// Endpoint implements [crawler.Credential].
func (c *inUse) Endpoint() crawler.Origin { return c.endpoint }

// Access implements [crawler.Credential]. It renews a token that has run out.
func (c *inUse) Access(ctx context.Context) (crawler.Access, error) {
	switch {
	case c.unopened != nil:
		return crawler.Access{}, c.unopened
	case c.value.isRenewable() && !c.value.Grant.Fresh():
		return c.Renew(ctx)
	}
	return c.access(), nil
}

// Renew implements [crawler.Credential].
func (c *inUse) Renew(ctx context.Context) (crawler.Access, error) {
	if c.value.Header != nil {
		return crawler.Access{}, crawler.ErrNotRenewable
	}
	c.secrets = append(c.secrets, c.value.secrets()...)
	renewed, err := c.keeper.renew(ctx, c.row, c.value.Grant)
	if err != nil {
		return crawler.Access{}, err
	}
	c.value = renewed
	return c.access(), nil
}

func (c *inUse) access() crawler.Access {
	header := c.value.Header
	if header == nil {
		header = http.Header{"Authorization": {"Bearer " + c.value.Grant.AccessToken}}
	}
	return crawler.Access{Header: header, Mask: secret.NewMask(append(c.value.secrets(), c.secrets...)...)}
}

func (v value) isRenewable() bool { return v.Grant.ByClientCredentials || v.Grant.RefreshToken != "" }

func (v value) secrets() []string {
	all := []string{v.Grant.AccessToken, v.Grant.RefreshToken, v.Grant.Client.Secret}
	for _, values := range v.Header {
		all = append(all, values...)
	}
	return all
}

package export

import (
	"context"
	"crypto/rand"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/registry/trail"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
)

// SetBasePath gives an organisation a new base path in place of any that it has,
// or turns that off.
func (e *Exports) SetBasePath(ctx context.Context, actor access.Actor, org string, on bool) (v1.BasePath, error) {
	if err := e.gate.EnterOrg(actor, access.Curate, org); err != nil {
		return v1.BasePath{}, err
	}
	path, action := v1.BasePath{Org: org}, "base_path.disabled"
	var hash []byte
	if on {
		key := strings.ToLower(rand.Text())
		sum := ids.HashSecret(key)
		path.URL, hash, action = strings.TrimRight(e.site, "/")+"/r/"+key, sum[:], "base_path.rotated"
	}
	return path, e.view.Write(ctx, func(tx *store.Tx) error {
		tx.SetBaseKey(org, hash)
		return trail.Record(tx, e.view.Now(), actor, trail.Act{Org: org, Action: action, Subject: "base path"}, v1.BasePath{Org: org})
	})
}

// ByBaseKey returns the actor that a base path stands for: a host of its organisation.
func (e *Exports) ByBaseKey(key string) (actor access.Actor, err error) {
	err = e.view.Read(e.view.Now(), func(s *view.State) error {
		org, found := s.OrgsByBaseKey[ids.HashSecret(key)]
		if !found {
			return failure.NoSuch("registry")
		}
		actor = access.Actor{Name: "base path", Role: v1.Host, Org: org}
		return nil
	})
	return actor, err
}

package verify

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/sigstore/sigstore-go/pkg/tuf"
	"github.com/theupdateframework/go-tuf/v2/metadata"
	"github.com/theupdateframework/go-tuf/v2/metadata/config"
	"github.com/theupdateframework/go-tuf/v2/metadata/fetcher"
	"github.com/theupdateframework/go-tuf/v2/metadata/updater"
)

// The TUF targets that hold Sigstore's trust root and its list of services.
const (
	trustedRootName   = "trusted_root.json"
	signingConfigName = "signing_config.v0.2.json"
)

// A tufRepository downloads those targets by The Update Framework. It uses
// go-tuf directly because sigstore-go's client starts from the built-in anchor
// every time, and so forgets which of the repository's keys were retired.
type tufRepository struct {
	mirror string
	anchor []byte
	dir    string // where its state is kept; empty for nowhere
	client *http.Client
	logger *slog.Logger
}

func newTUFRepository(cfg Config, logger *slog.Logger) *tufRepository {
	r := &tufRepository{
		mirror: cmp.Or(cfg.TUFMirror, tuf.DefaultMirror),
		anchor: toUTF8(cfg.TUFRoot),
		client: cmp.Or(cfg.HTTPClient, http.DefaultClient),
		logger: logger,
	}
	if cfg.CacheDir != "" {
		// What one mirror and anchor vouched for must not be found under others. The
		// built-in anchor is left out of the name, so an upgrade keeps the cache.
		name := sha256.Sum256(append([]byte(r.mirror+"\n"), r.anchor...))
		r.dir = filepath.Join(cfg.CacheDir, "sigstore-"+hex.EncodeToString(name[:8]))
	}
	if len(r.anchor) == 0 {
		r.anchor = tuf.DefaultRoot()
	}
	return r
}

// download updates the metadata and returns a target that it vouches for.
func (r *tufRepository) download(ctx context.Context, name string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	up, err := r.newUpdater(ctx, r.dir)
	if err != nil && r.dir != "" {
		r.logger.WarnContext(ctx, "fetching the Sigstore root without the TUF cache", "error", err)
		up, err = r.newUpdater(ctx, "")
	}
	if err != nil {
		return nil, err
	}
	if err := up.Refresh(); err != nil {
		return nil, err
	}
	target, err := up.GetTargetInfo(name)
	if err != nil {
		return nil, err
	}
	_, data, err := up.DownloadTarget(target, "", "")
	return data, err
}

// newUpdater returns an updater that resumes from the metadata kept under dir,
// and so refuses older metadata and retired keys. With no dir it starts afresh.
func (r *tufRepository) newUpdater(ctx context.Context, dir string) (*updater.Updater, error) {
	cfg, err := config.New(r.mirror, r.anchor)
	if err != nil {
		return nil, err
	}
	downloader := fetcher.NewDefaultFetcher()
	downloader.SetHTTPClient(boundClient{ctx: ctx, client: r.client})
	cfg.Fetcher = downloader

	if dir == "" {
		// go-tuf reads from this directory even so; "" would be the working one.
		cfg.DisableLocalCache, cfg.LocalMetadataDir = true, os.DevNull
		return updater.New(cfg)
	}
	cfg.LocalMetadataDir = filepath.Join(dir, "metadata")
	cfg.LocalTargetsDir = filepath.Join(dir, "targets")
	discardTornMetadata(cfg.LocalMetadataDir)
	if latest, err := os.ReadFile(filepath.Join(cfg.LocalMetadataDir, metadata.ROOT+".json")); err == nil {
		cfg.LocalTrustedRoot = latest
	}
	return updater.New(cfg)
}

// discardTornMetadata removes files that a power cut left incomplete. go-tuf
// writes without syncing, and one such file would fail every later update.
func discardTornMetadata(dir string) {
	for _, role := range metadata.TOP_LEVEL_ROLE_NAMES {
		path := filepath.Join(dir, role+".json")
		if data, err := os.ReadFile(path); err == nil && !jsontext.Value(data).IsValid(lenient) {
			_ = os.Remove(path) // if it stays, the update reports it
		}
	}
}

// boundClient puts the requests of one update under a context, which go-tuf has
// no way to take.
type boundClient struct {
	ctx    context.Context
	client *http.Client
}

func (c boundClient) Do(req *http.Request) (*http.Response, error) {
	return c.client.Do(req.WithContext(c.ctx))
}

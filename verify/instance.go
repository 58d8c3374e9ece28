package verify

import (
	"context"
	"errors"
	"fmt"
)

// An Instance is a Sigstore deployment to sign with: its services, and the roots
// that its signatures must verify under. It is safe for concurrent use.
type Instance struct {
	services services
	roots    fixedRoots
}

// OpenInstance returns the instance that a signing config file and
// [Config.RootFiles] describe, without using the network. With neither it
// returns the public instance, fetched by TUF as cfg says.
//
// One without the other is an error: filling the gap from the public instance
// could publish an identity that was meant to stay private.
func OpenInstance(ctx context.Context, cfg Config, signingConfigFile string) (*Instance, error) {
	switch {
	case signingConfigFile == "" && len(cfg.RootFiles) == 0:
		return openPublicInstance(ctx, cfg)
	case signingConfigFile == "" || len(cfg.RootFiles) == 0:
		return nil, errors.New("a private Sigstore instance needs both a signing config and a trusted root")
	}
	roots, err := loadRoots(cfg.RootFiles)
	if err != nil {
		return nil, err
	}
	chosen, err := loadFile("signing config", signingConfigFile, parseServices)
	if err != nil {
		return nil, err
	}
	return &Instance{services: chosen, roots: roots}, nil
}

// openPublicInstance never settles for the cached root, which may be older than
// a log that the signing config names.
func openPublicInstance(ctx context.Context, cfg Config) (*Instance, error) {
	if cfg.Offline {
		return nil, errors.New("the public Sigstore instance cannot sign offline")
	}
	public := newPublicRoot(cfg)
	current, err := public.fetch(ctx)
	if err != nil {
		return nil, fmt.Errorf("fetch the public Sigstore root: %w", err)
	}
	data, err := public.repository.download(ctx, signingConfigName)
	if err != nil {
		return nil, fmt.Errorf("fetch the public signing config: %w", err)
	}
	chosen, err := parseServices(data)
	if err != nil {
		return nil, fmt.Errorf("the public signing config: %w", err)
	}
	return &Instance{services: chosen, roots: fixedRoots{current}}, nil
}

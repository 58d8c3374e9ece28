package main

import (
	"context"
	"crypto/rand"
	"net"
	"os"
	"path/filepath"
	"regexp"

	"github.com/carded-mcp/carded/test/testkit/binary"
	"github.com/carded-mcp/carded/test/testkit/npmtest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
)

// A stage is everything that runs during the demo.
type stage struct {
	issues, docs, mail      *publisher
	calendar, weather, wiki *liveServer
	npm                     *npmtest.Index
	registry                *binary.Registry
	token, signInLink       string
	// carded talks to the registry as its operator.
	carded binary.Program
}

var signInLink = regexp.MustCompile(`(http\S+/auth/link\S+)\n`)

// newStage starts a registry that keeps its data in dir. It dials only loopback,
// and trusts only the demo's own Sigstore.
func newStage(ctx context.Context, carded, listen, dir string) (*stage, error) {
	path, err := filepath.Abs(carded)
	if err != nil {
		return nil, err
	}
	sigstore, err := sigstoretest.New()
	if err != nil {
		return nil, err
	}
	root := filepath.Join(dir, "trusted_root.json")
	if err := os.WriteFile(root, sigstore.TrustedRoot(), 0o600); err != nil {
		return nil, err
	}

	npm := npmtest.Start()
	npm.Sigstore = sigstore
	program, token := binary.Program{Path: path}, "demo_"+rand.Text()
	registry, err := program.With("CARDED_OPERATOR_TOKEN="+token).Serve(ctx,
		"--listen", available(ctx, listen), "--data-dir", dir, "--crawl-networks", "127.0.0.1/32", "--trusted-root", root, "--sign-in-link",
		"--package-index", npm.Setting())
	if err != nil {
		return nil, err
	}
	link, err := registry.Await(ctx, signInLink)
	if err != nil {
		registry.Stop()
		return nil, err
	}
	return &stage{
		issues: newPublisher(sigstore, "issues"), docs: newPublisher(sigstore, "docs"), mail: newPublisher(sigstore, "mail"),
		calendar: newCalendar(), weather: newWeather(), wiki: newWiki(), npm: npm, signInLink: link[1],
		registry: registry, token: token, carded: program.With("CARDED_URL="+registry.URL, "CARDED_TOKEN="+token),
	}, nil
}

// available returns the address, or one that stands for any free port if it is taken.
func available(ctx context.Context, address string) string {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return "127.0.0.1:0"
	}
	listener.Close()
	return address
}

func (s *stage) close() {
	s.registry.Stop()
	s.issues.Close()
	s.docs.Close()
	s.mail.Close()
	s.calendar.Close()
	s.weather.Close()
	s.wiki.Close()
	s.npm.Close()
}

package publisher

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/internal/cli/present"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/internal/textfile"
	"github.com/carded-mcp/carded/trust"
)

// Submit is `carded submit`.
type Submit struct {
	Origin string `arg:"" help:"Your site, card or endpoint. Run this once to get a proof to publish, and again when it is live."`
	remote.Flags
}

// submission is what submit prints: the proof to publish or, after that, the token.
type submission struct {
	Verified  bool   `json:"verified"`
	Proof     string `json:"proof,omitempty"`
	FileURL   string `json:"file_url,omitempty"`
	DNSRecord string `json:"dns_record,omitempty"`
	// Problem says why a proof that was asked for earlier was not found.
	Problem  string `json:"problem,omitempty"`
	OriginID string `json:"origin_id,omitempty"`
	Token    string `json:"token,omitempty"`
	v1.CrawlReport
}

// Run carries out the command.
func (c *Submit) Run(ctx context.Context, out *terminal.Printer) error {
	path, err := c.challengePath()
	if err != nil {
		return err
	}
	var challenge v1.Challenge
	var result submission
	switch saved, err := textfile.Read(path, maxChallengeBytes); {
	case errors.Is(err, fs.ErrNotExist):
		challenge, err = c.begin(ctx, path)
		if err != nil {
			return err
		}
	case err != nil:
		return err
	default:
		if err := json.Unmarshal(saved, &challenge); err != nil {
			return fmt.Errorf("%s is damaged, so remove it and start again: %w", path, err)
		}
		if result, err = c.verify(ctx, challenge); err != nil {
			return fmt.Errorf("%w (to start again with a new proof, remove %s)", err, path)
		}
	}

	if !result.Verified {
		if !strings.HasSuffix(challenge.Proof, "@"+trust.Location(c.URL)) {
			out.Warnf("Warning: the proof ends in a name other than %s. Publish it only if that is the same registry.", trust.Location(c.URL))
		}
		result.Proof, result.FileURL, result.DNSRecord = challenge.Proof, challenge.FileURL, challenge.DNSRecord
		return cmp.Or(out.Result(c.JSONFlag, result, func() { result.askForProof(out) }), error(terminal.ExitStatus(terminal.ExitNo)))
	}
	if err := out.Result(c.JSONFlag, result, func() { result.welcome(out, c.Client().Client) }); err != nil {
		return err
	}
	return os.Remove(path)
}

const maxChallengeBytes = 64 << 10

// challengePath is where the challenge waits while its proof is being published.
// It holds the token, so it stays out of the web root.
func (c *Submit) challengePath() (string, error) {
	origin, err := crawler.ParseNewOrigin(c.Origin)
	if err != nil {
		return "", err
	}
	dir, err := os.UserConfigDir()
	name := fmt.Sprintf("%x.json", sha256.Sum256([]byte(strings.TrimRight(c.URL, "/")+" "+origin.String())))
	return filepath.Join(dir, "carded", "submissions", name), err
}

func (c *Submit) begin(ctx context.Context, path string) (v1.Challenge, error) {
	challenge, err := c.Client().Submit(ctx, c.Origin)
	if err != nil {
		return challenge, err
	}
	saved, err := json.Marshal(challenge)
	if err = cmp.Or(err, os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return challenge, err
	}
	return challenge, textfile.Write(path, saved, 0o600)
}

func (c *Submit) verify(ctx context.Context, challenge v1.Challenge) (submission, error) {
	origin, err := c.Client().VerifySubmission(ctx, challenge)
	if refusal, ok := errors.AsType[*apiclient.Error](err); ok && refusal.Status == http.StatusForbidden {
		return submission{Problem: refusal.Detail}, nil
	} else if err != nil {
		return submission{}, err
	}
	report, err := c.As(challenge.Token).Crawl(ctx, origin.ID)
	return submission{Verified: true, OriginID: origin.ID, Token: challenge.Token, CrawlReport: report}, err
}

func (s submission) askForProof(out *terminal.Printer) {
	if s.Problem != "" {
		out.Linef("Not yet: %s.", s.Problem)
		out.Linef("")
	}
	out.Linef("To prove that the origin is yours, publish this line:")
	out.Linef("")
	out.Linef("  %s", s.Proof)
	out.Linef("")
	out.Linef("in the file %s", s.FileURL)
	if s.DNSRecord != "" {
		out.Linef("or as a TXT record of %s", s.DNSRecord)
	}
	out.Linef("and then run this command again.")
}

func (s submission) welcome(out *terminal.Printer, registry apiclient.Client) {
	present.Report(out, s.CrawlReport)
	out.Linef("")
	out.Linef("The origin is listed. This token can crawl, revoke and withdraw it, and is not shown again:")
	out.Linef("")
	out.Linef("  export CARDED_ORIGIN_ID=%s CARDED_TOKEN=%s", s.OriginID, s.Token)
	for _, server := range s.Servers {
		out.Linef("")
		out.Linef("A badge for %s:", server.Name)
		out.Linef("  ![carded](%s)", registry.BadgeURL(server.ID))
	}
}

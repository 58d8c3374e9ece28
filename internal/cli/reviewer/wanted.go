package reviewer

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
)

// wantedFlags say how to list a package that hosts ask for.
type wantedFlags struct {
	Release string `group:"For a wanted package" placeholder:"VERSION" help:"The release to approve, if hosts name no exact one."`
	Name    string `group:"For a wanted package" help:"The name of its server, if it has none yet (default: the package's)."`
}

// packageNamed reads arguments as a package URL, or as a command that runs a package,
// whether that is quoted as one word or not. It reports false for anything else.
func packageNamed(words []string) (trust.Locator, bool) {
	locator := cli.LocatorOf(words...)
	if len(words) == 1 && locator.Package == "" {
		command, _ := launch.ParseCommand(words[0]) // one that does not parse has no shape
		locator = trust.Locator{Command: command.String()}
	}
	question, err := locator.Question()
	return locator, err == nil && (locator.Package != "" || question.Shape() != "")
}

// findWanted returns the queue's item for a package or a launch. A launch must be given
// as the queue has it: a command with values would be approved for more than it says.
func findWanted(ctx context.Context, client *apiclient.OrgClient, named trust.Locator) (v1.QueueItem, error) {
	queue, err := client.Queue(ctx, v1.QueueFilter{Kind: v1.QueueWanted, Brief: true})
	if err != nil {
		return v1.QueueItem{}, err
	}
	question, _ := named.Question() // packageNamed has read it
	items := slices.DeleteFunc(queue.Items, func(item v1.Review) bool { return *item.Wanted != question.Wanted() })
	var choices []string
	for _, item := range items {
		if named == item.WantedAs() || named.Command == "" && len(items) == 1 {
			return item.QueueItem, nil
		}
		choices = append(choices, "`carded approve -- "+item.WantedAs().String()+"`")
	}
	if len(items) == 0 {
		return v1.QueueItem{}, fmt.Errorf("no server has that name, and %s is not wanted in `carded queue`; `carded add` lists a server", question.Wanted())
	}
	return v1.QueueItem{}, fmt.Errorf("name one launch as the queue has it: %s", strings.Join(choices, " or "))
}

// wanted returns the queue's item that the arguments name, or nil if they name servers.
// A server's name comes first, since by default that is its package or command.
func (c *Approve) wanted(ctx context.Context) (*v1.QueueItem, error) {
	if len(c.Servers) == 0 || c.From != "" || c.choosesFacts() {
		return nil, nil
	}
	named, isPackage := packageNamed(c.Servers)
	if !isPackage {
		return nil, nil
	}
	if len(c.Servers) == 1 {
		if _, err := c.ServerID(ctx, c.Servers[0]); !errors.Is(err, remote.ErrNoServer) {
			return nil, err
		}
	}
	item, err := findWanted(ctx, c.Client(), named)
	return &item, err
}

// approveWanted lists what hosts ask for as a server, and approves that.
func (c *Approve) approveWanted(ctx context.Context, out *terminal.Printer, item v1.QueueItem) (err error) {
	if c.asks() && !out.Interactive() {
		return errors.New("a wanted package has no review yet: approve it at a terminal, or go ahead unseen with --yes")
	}
	request := v1.WantedRequest{Launch: item.WantedAs().String(), Version: c.Release, Name: c.Name}
	if c.asks() && request.Version == "" {
		if request.Version, err = askRelease(ctx, out, item); err != nil {
			return err
		}
	}
	review, err := c.Client().ListWanted(ctx, request)
	if item.Unpinned && request.Version == "" && apiclient.HasStatus(err, http.StatusBadRequest) {
		return fmt.Errorf("%w (--release VERSION)", err)
	} else if err != nil {
		return err
	}
	result, err := c.approve(ctx, out, review)
	if err != nil {
		out.Dialogue().Wrapf("", "It is listed under the server %s (%s), which `carded show` reviews.", review.Server.Name, review.Server.ID)
		if errors.Is(err, errDeclined) {
			return terminal.ExitStatus(terminal.ExitNo)
		}
		return err
	}
	return out.Result(c.JSONFlag, result, func() { drawResult(out, result) })
}

// askRelease asks only if hosts name no exact release.
func askRelease(ctx context.Context, out *terminal.Printer, item v1.QueueItem) (string, error) {
	if !item.Unpinned {
		return "", nil
	}
	out.Dialogue().Wrapf("", "Hosts name no exact release of %s. The guard will run the one that you approve.", item.Wanted)
	return out.Ask(ctx, "Which release? (Enter for the newest approved one, if there is any)")
}

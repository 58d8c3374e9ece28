package trust

import (
	"errors"
	"fmt"
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

// Question names what a host wants to connect to: a URL, a package or a command.
// It may hold credentials, so it is never stored or logged.
type Question struct {
	// address is set for a URL, also behind a bridge.
	address card.Address
	// launch is set for a command.
	launch *launch.Launch
	// packages are the one that was asked for, or all that can be recognised in a command.
	packages []launch.Package
	env      []string
}

// ParseQuestion reads a question from its three forms, of which exactly one
// must be given.
func ParseQuestion(url, purl, command string) (Question, error) {
	switch {
	case url != "" && purl == "" && command == "":
		address, err := card.ParseAddress(url)
		return Question{address: address}, err
	case purl != "" && url == "" && command == "":
		pkg, err := launch.ParsePackage(purl)
		return Question{packages: []launch.Package{pkg}}, err
	case command != "" && url == "" && purl == "":
		argv, err := launch.ParseCommand(command)
		if err != nil {
			return Question{}, err
		}
		return AboutCommand(argv)
	}
	return Question{}, errors.New("ask about exactly one of url, package and command")
}

// AboutCommand asks about a command. A bridge to a remote server is asked about
// as that server.
func AboutCommand(argv launch.Command) (q Question, err error) {
	if len(argv) == 0 {
		return q, errors.New("the command is empty")
	}
	q.launch = new(launch.Read(argv))
	q.packages = q.launch.Packages
	if q.launch.Kind != launch.KindBridge {
		return q, nil
	}
	if q.address, err = card.ParseAddress(q.launch.URL); err != nil {
		return Question{}, fmt.Errorf("the command bridges to a bad URL: %w", err)
	}
	return q, nil
}

// WithEnv adds the names of the variables, and of the keys that run a command, which
// the host's entry sets beside it.
func (q Question) WithEnv(names ...string) Question {
	q.env = slices.Concat(q.env, names)
	return q
}

// Packages returns those that the question names. All but the first are guesses at a command's
// words, and may be secrets. So is the first, unless it is certain.
func (q Question) Packages() (all []launch.Package, firstIsCertain bool) {
	return q.packages, q.launch == nil || q.launch.Kind == launch.KindPackage
}

func (q Question) isRemote() bool { return q.address.Host != "" }

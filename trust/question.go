package trust

import (
	"errors"
	"fmt"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

// Question names what a host wants to connect to: a URL, a package or a command.
// It may hold credentials, so it is never stored or logged.
type Question struct {
	address card.Address
	// packages are the one that was asked for, or those that a command downloads.
	packages         []launch.Package
	command, program string
	unpinned         bool
	// guessed means that a package may really be the value of an option.
	guessed bool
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
		return Question{packages: []launch.Package{pkg}, unpinned: !pkg.Pinned()}, err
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
func AboutCommand(argv launch.Command) (Question, error) {
	l := launch.Read(argv.WithBareNames(launch.IsAbsolute))
	if l.Kind == launch.KindBridge {
		address, err := card.ParseAddress(l.URL)
		if err != nil {
			return Question{}, fmt.Errorf("the command bridges to a bad URL: %w", err)
		}
		return Question{address: address, packages: l.Packages}, nil
	}
	return Question{command: argv.String(), program: programOf(argv), packages: l.Packages, unpinned: l.Unpinned, guessed: l.Kind != launch.KindPackage}, nil
}

func (q Question) isRemote() bool { return q.address.Host != "" }

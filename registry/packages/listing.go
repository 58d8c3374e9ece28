package packages

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/package-url/packageurl-go"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/index"
	"github.com/carded-mcp/carded/internal/jsonout"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/ingest"
	"github.com/carded-mcp/carded/trust"
)

// listing is a local server as a request describes it.
type listing struct {
	card.Surface
	document card.Document
}

// listingOf writes the request as a card, so that the usual readers make its facts.
func listingOf(request v1.LocalServerRequest) (listing, error) {
	command := launch.Redact(request.Command)
	manifest := struct {
		Name     string   `json:"name"`
		Packages []string `json:"packages,omitempty"`
		Command  []string `json:"command,omitempty"`
		// Seen is kept as the record of where the reported facts came from.
		Seen jsontext.Value `json:"observation,omitzero"`
	}{Command: command, Seen: request.Observation}
	if launch.Read(command.WithBareNames(launch.IsAbsolute)).Kind == launch.KindBridge {
		return listing{}, failure.New(failure.Invalid, "the command only bridges to a remote server, and is decided by that: add its URL as an origin")
	}
	if len(command) > 0 {
		if _, err := launch.ParseCommand(command.String()); err != nil {
			return listing{}, failure.BadInput(err)
		}
	}
	if len(command) == 1 && !strings.ContainsAny(command[0], `\'`) {
		manifest.Command = []string{"'" + command[0] + "'"} // in a card, one word is a whole command line
	}
	var purl string
	if request.Package != "" {
		pkg, err := launch.ParsePackage(request.Package)
		if err != nil {
			return listing{}, failure.BadInput(err)
		}
		purl = pkg.String()
		manifest.Packages = []string{purl}
	}
	if purl == "" && len(command) == 0 {
		return listing{}, failure.New(failure.Invalid, "give a package, a command, or both")
	}
	manifest.Name = cmp.Or(strings.TrimSpace(request.Name), command.String(), purl)

	body, err := jsonout.Marshal(manifest)
	if err != nil {
		return listing{}, err
	}
	document := ingest.ListedDocument(trust.SourceAdmin, body)
	reading, err := card.Read(document.URL, document.URL, body)
	if err != nil {
		return listing{}, failure.New(failure.Invalid, "the server cannot be read: %v", err)
	}
	if len(reading.Listings) != 1 {
		return listing{}, failure.New(failure.Invalid, "the request does not describe one server")
	}
	server := card.Merge(reading.Listings)[0]
	switch {
	case len(server.Name) < len(manifest.Name): // two that were cut alike would be one server
		return listing{}, failure.New(failure.Invalid, "give the server a shorter name")
	case len(command) > 0 && !slices.Equal(server.Facts.Of(card.KindCommand).Keys(), []string{command.String()}):
		return listing{}, failure.New(failure.Invalid, "the command cannot be kept exactly as it is given")
	}
	if request.Observation != nil {
		seen, err := readObservation(document.URL, request.Observation)
		if err != nil {
			return listing{}, err
		}
		server.Version, server.Facts = seen.Version, card.Union(server.Facts, seen.Facts)
	}
	return listing{Surface: server, document: document}, nil
}

// onRelease returns the listing of a server whose package is followed, with another release
// in each launch. Nothing else is known of it yet, but for an observation that is given.
func onRelease(server card.Summary, release launch.Package, observation jsontext.Value) (listing, error) {
	request := v1.LocalServerRequest{Name: server.Name, Observation: observation}
	if len(server.Packages) > 0 {
		request.Package = release.String()
	}
	for _, line := range server.Commands {
		command, _ := launch.ParseCommand(line) // it has been read as running the package
		request.Command = command
		if read := launch.Read(command); read.Package != release {
			request.Command = read.Pin(release)
		}
	}
	return listingOf(request)
}

// packageOf returns the one package that all of a server's launches run, as the most exact
// of them names it. It reports false if there is none, or if a command says itself where
// that comes from, since no index of ours can then speak for it.
func packageOf(server card.Summary) (pkg launch.Package, ok bool) {
	for _, purl := range server.Packages {
		pkg, _ = launch.ParsePackage(purl) // only one that parses becomes a fact
	}
	for _, line := range server.Commands {
		command, _ := launch.ParseCommand(line) // one that does not parse runs no package
		read := launch.Read(command)
		switch run := read.Package; {
		case read.Kind != launch.KindPackage || read.NamesIndex():
			return pkg, false
		case pkg.ID == "" || pkg.ID == run.ID && followOf(pkg) == "" && !pkg.Pinned() && !run.Pinned():
			pkg = run
		case !isSame(pkg, run) && (pkg.ID != run.ID || pkg.Pinned() || run.Pinned() || followOf(run) != ""):
			return pkg, false
		}
	}
	return pkg, index.Readable(pkg)
}

// followOf returns the tag or range that a package is named by, or "" for the newest. An image's
// latest is a tag like any other, and need not be its highest version.
func followOf(pkg launch.Package) string {
	if pkg.Pinned() || pkg.Version == "latest" && !isImage(pkg) {
		return ""
	}
	return pkg.Version
}

func isImage(pkg launch.Package) bool { return pkg.Type() == packageurl.TypeDocker }

func isSame(a, b launch.Package) bool { return a.ID == b.ID && a.SameVersion(b) }

func sameLaunches(a, b card.Summary) bool {
	return slices.Equal(a.Packages, b.Packages) && slices.Equal(a.Commands, b.Commands)
}

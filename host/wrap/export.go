package wrap

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/host/config"
	"github.com/carded-mcp/carded/internal/plural"
	"github.com/carded-mcp/carded/internal/textfile"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/hosts"
)

// PutExport puts a host's export into a file, in one step. The export's keys are replaced
// whole, but for names that are denied, and all else stays: other settings, comments, encoding, line ends, mode, owner
// and links to the file. If it fails, the file is as it was. The notes are for its administrator.
func PutExport(ctx context.Context, name string, h *hosts.Host, export []byte) (notes []string, err error) {
	if _, err := os.Lstat(name); errors.Is(err, fs.ErrNotExist) {
		return nil, createExport(name, export)
	}
	path, err := realPath(name)
	if err != nil {
		return nil, err
	}
	v, err := readVersion(path)
	if err != nil {
		return nil, err
	}
	old, err := config.File{Host: h}.Parse(v.data)
	if err == nil {
		err = v.checkEncoding(old)
	}
	if err != nil {
		return nil, err
	}
	data, notes, err := mergeExport(old, export)
	if err != nil || bytes.Equal(data, old.Data) {
		return notes, err
	}
	return notes, v.replace(ctx, v.encode(old, data), name)
}

// createExport makes the file, and its folders if need be, readable by all whatever the
// umask, since hosts run as other users than the one who manages them.
func createExport(name string, export []byte) error {
	if err := makeFolders(filepath.Dir(name)); err != nil {
		return err
	}
	return textfile.Write(name, export, 0o644)
}

func makeFolders(dir string) error {
	const mode = 0o755
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
		return err
	}
	if err := makeFolders(filepath.Dir(dir)); err != nil {
		return err
	}
	return cmp.Or(os.Mkdir(dir, mode), os.Chmod(dir, mode))
}

func mergeExport(old *config.Document, export []byte) (data []byte, notes []string, err error) {
	h := old.File.Host
	list, err := old.File.Parse(export)
	if err != nil {
		return nil, nil, fmt.Errorf("the registry's answer cannot be read: %w", err)
	}
	var all []assignment
	onlyExport := true
	for _, path := range h.Export.Keys {
		had, wanted := valueAt(old.Top, path), valueAt(list.Top, path)
		if kept := deniedNames(path, had); len(kept) > 0 {
			wanted, onlyExport = &config.Node{Kind: config.Array, Children: slices.Concat(kept, wanted.Children)}, false
		}
		if gone := missingFrom(wanted, had); len(gone) > 0 {
			notes = append(notes, removalNote(path, gone))
		}
		all = append(all, assignment{path, wanted})
	}
	onlyExport = onlyExport && isOnly(old, all)
	switch h.ID {
	case "gemini":
		all = append(all, geminiExcluded(old.Top, list.Top))
		if defined := old.Top.Get("mcpServers"); definedByExport(old.Top) {
			all = append(all, assignment{[]string{defined.Key}, new(config.Node)})
			notes = append(notes, "Removed the definitions of "+plural.Count(len(defined.Children), "server")+" that an earlier export wrote. Users now add those that they want.")
		}
	case "copilot", "vscode":
		if old.Top.Get(hosts.ManagedOnlyKey).IsBool("true") {
			notes = append(notes, "The file sets "+hosts.ManagedOnlyKey+", so Copilot CLI starts none of a user's servers, listed or not.")
		}
	}
	// A file that is nothing but an export stays one, byte for byte.
	if onlyExport {
		return export, notes, nil
	}
	data, err = withAssignments(old, all)
	return data, notes, err
}

// deniedNames returns the rules by which an administrator denies a name. No export writes one.
func deniedNames(path []string, rules *config.Node) []*config.Node {
	if path[0] != "deniedMcpServers" || rules.Kind != config.Array {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(rules.Children), func(rule *config.Node) bool { return rule.Get("serverName").Kind != config.Text })
}

// missingFrom names the entries that a list had, and is not to have. It gives no address's
// path and no command's arguments, which may be secret.
func missingFrom(wanted, had *config.Node) (names []string) {
	stays := map[string]bool{hosts.NoServer: true}
	for _, n := range wanted.Children {
		stays[identityOf(n)] = true
	}
	for _, n := range had.Children {
		if !stays[identityOf(n)] {
			names = append(names, nameOfListed(n))
		}
	}
	return names
}

func identityOf(n *config.Node) string {
	if argv, _ := stringsIn(n.Get("serverCommand"), config.Array); len(argv) > 0 {
		return strings.Join(argv, "\x00")
	}
	return cmp.Or(n.Key, n.Text, n.Get("server").Get("name").Text, n.Get("serverName").Text, n.Get("serverUrl").Text)
}

func nameOfListed(n *config.Node) string {
	if _, rest, isURL := strings.Cut(n.Get("serverUrl").Text, "://"); isURL {
		site, _, _ := strings.Cut(rest, "/")
		return site[strings.LastIndex(site, "@")+1:]
	}
	name, _, _ := strings.Cut(identityOf(n), "\x00")
	return name
}

func removalNote(path, names []string) string {
	const maxNamed = 10
	count := len(names)
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > maxNamed {
		names = append(names[:maxNamed], "and more")
	}
	return fmt.Sprintf("Removed from %s what the export does not have (%d): %s.", strings.Join(path, "."), count, strings.Join(names, ", "))
}

// isOnly reports whether a file has nothing to keep beside some settings.
func isOnly(d *config.Document, all []assignment) bool {
	s := newSource(d)
	return !d.Recoded && s.lineEnd == "\n" && !bytes.HasPrefix(d.Data, []byte(byteOrderMark)) && s.commentsIn(span{0, len(d.Data)}, "") == "" &&
		sameValue(without(d.Top, all), object(""))
}

// geminiExcluded keeps the names that the administrator excluded.
func geminiExcluded(old, list *config.Node) assignment {
	path := []string{"mcp", "excluded"}
	had, wanted := valueAt(old, path), valueAt(list, path)
	kept := slices.DeleteFunc(slices.Clone(had.Children), func(n *config.Node) bool { return n.Text == hosts.NoServer })
	switch names := slices.Concat(kept, wanted.Children); {
	case len(kept) == len(had.Children) && len(wanted.Children) == 0:
		return assignment{path, had}
	case len(names) == 0:
		return assignment{path, new(config.Node)}
	default:
		return assignment{path, &config.Node{Kind: config.Array, Children: names}}
	}
}

// definedByExport reports whether Gemini's settings define servers as the first release's export
// did: exactly the allowed ones, under its names, with nothing but an address or a command.
func definedByExport(top *config.Node) bool {
	defined, allowed := top.Get("mcpServers"), top.Get("mcp").Get("allowed").Children
	if defined.Kind != config.Object {
		return false
	}
	if len(defined.Children) == 0 {
		return len(allowed) == 1 && allowed[0].Text == hosts.NoServer
	}
	isOthers := func(member *config.Node) bool {
		return !slices.Contains([]string{"type", "url", "httpUrl", "command", "args"}, member.Key)
	}
	return slices.EqualFunc(defined.Children, allowed, func(server, name *config.Node) bool {
		return server.Key == name.Text && trust.MayBeDefaultName(name.Text) && !slices.ContainsFunc(server.Children, isOthers)
	})
}

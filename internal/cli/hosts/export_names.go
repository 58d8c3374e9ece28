package hosts

import (
	"os"
	"runtime"
	"slices"

	"github.com/carded-mcp/carded/host/config"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	formats "github.com/carded-mcp/carded/trust/hosts"
)

// entryNames returns the names that were given, and those of the wrapped entries that a host has
// for this user and in the further homes. Users write those files, so nothing in one fails the export.
func (c *Export) entryNames(out *terminal.Printer, h *formats.Host) ([]string, error) {
	files, err := c.hostsFiles(h)
	names := slices.Clone(c.Name)
	for _, file := range files {
		document, err := file.Read()
		if err != nil {
			out.Warnf("Left out the names in %s: %v.", file.Path, err)
			continue
		}
		for _, entry := range document.Entries {
			switch err := formats.CheckEntryName(entry.Name); {
			case entry.Plain().Get("env").Get(formats.TargetVariable).IsEmpty() || slices.Contains(names, entry.Name):
			case err != nil:
				out.Warnf("Left out the name on line %d of %s: %v.", entry.Line, file.Path, err)
			case len(names) >= formats.MaxEntryNames:
				out.Warnf("Left out the name on line %d of %s: a list takes %d.", entry.Line, file.Path, formats.MaxEntryNames)
			default:
				names = append(names, entry.Name)
			}
		}
	}
	return names, err
}

func (c *Export) hostsFiles(h *formats.Host) ([]config.File, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	files := config.Machine{OS: runtime.GOOS, Getenv: os.Getenv, Dir: dir}.Find()
	for _, home := range c.Home {
		variables := map[string]string{"HOME": home, "USERPROFILE": home}
		files = append(files, config.Machine{OS: runtime.GOOS, Getenv: func(name string) string { return variables[name] }, Dir: home}.Find()...)
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(files, func(f config.File) bool {
		again := seen[f.Path]
		seen[f.Path] = true
		return again || f.Host != h
	}), nil
}

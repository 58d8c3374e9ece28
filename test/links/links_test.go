// Package links checks the links between the repository's Markdown files.
package links

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	fenced  = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	code    = regexp.MustCompile("`[^`\n]*`")
	link    = regexp.MustCompile(`\]\(([^)\s]+)`)
	heading = regexp.MustCompile(`(?m)^#+ +(.*\S)`)
	// punctuation is what GitHub drops from a heading to make its anchor.
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestEveryRelativeLinkResolves(t *testing.T) {
	t.Parallel()
	for _, link := range brokenLinks(t, os.DirFS("../..")) {
		t.Errorf("%s leads nowhere", link)
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	t.Parallel()
	got := brokenLinks(t, fstest.MapFS{
		"README.md": {Data: []byte("# Top\n[a](#top) [b](docs/a.md#the-hosts-list) [c](https://acme.example) `[d](code.md)` [e](docs/b.md)")},
		"docs/a.md": {Data: []byte("## The host's `list`\n```sh\n# comment\n[f](code.md)\n```\n[g](../README.md#end) [h](#comment)")},
	})
	if want := []string{"README.md: docs/b.md", "docs/a.md: ../README.md#end", "docs/a.md: #comment"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func brokenLinks(t *testing.T, files fs.FS) (broken []string) {
	t.Helper()
	err := fs.WalkDir(files, ".", func(page string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "node_modules"}, entry.Name()):
			return fs.SkipDir
		case path.Ext(page) != ".md":
			return nil
		}
		text, err := prose(files, page)
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			if target := match[1]; !strings.Contains(target, ":") && !resolves(files, page, target) {
				broken = append(broken, page+": "+target)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return broken
}

// resolves reports whether a link on a page names a file and, if it has an anchor, a heading there.
func resolves(files fs.FS, page, target string) bool {
	file, anchor, hasAnchor := strings.Cut(target, "#")
	if file != "" {
		page = path.Join(path.Dir(page), file)
	}
	if !hasAnchor {
		_, err := fs.Stat(files, page)
		return err == nil
	}
	text, err := prose(files, page)
	return err == nil && slices.ContainsFunc(heading.FindAllStringSubmatch(text, -1), func(match []string) bool {
		return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-") == anchor
	})
}

// prose returns a page without its blocks of code.
func prose(files fs.FS, page string) (string, error) {
	content, err := fs.ReadFile(files, page)
	return fenced.ReplaceAllString(string(content), ""), err
}

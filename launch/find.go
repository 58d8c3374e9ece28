package launch

import (
	"slices"
	"strings"
)

// finder recognises packages and bridged URLs wherever they stand in a command.
// It would rather find too much than too little, and nothing is allowed on its word.
type finder struct {
	packages []Package
	urls     []string
	// seen indexes packages once there are many.
	seen map[Package]bool
	// guessed spares reading a word again for each launcher that could take it.
	guessed map[download]bool
	// launcher means that one was seen, downloads that it was seen with a package,
	// and unpinned that such a package names no one release.
	launcher, downloads, unpinned bool
	// launcherWords collects the words that a launcher would read itself, if it is set.
	launcherWords *[]string
}

type download struct {
	*ecosystem
	spec string
}

// fewPackages are searched faster than they are indexed.
const fewPackages = 8

func (f *finder) add(packages ...Package) {
	for _, pkg := range packages {
		if slices.Contains(f.packages[:min(len(f.packages), fewPackages)], pkg) || f.seen[pkg] {
			continue
		}
		if len(f.packages) >= fewPackages {
			if f.seen == nil {
				f.seen = map[Package]bool{}
			}
			f.seen[pkg] = true
		}
		f.packages = append(f.packages, pkg)
	}
}

// addDownload adds what a launcher would download for a spec, and reports whether
// that could be anything.
func (f *finder) addDownload(eco *ecosystem, text string) bool {
	if found, ok := f.guessed[download{eco, text}]; ok {
		return found
	}
	if f.guessed == nil {
		f.guessed = map[download]bool{}
	}
	packages := eco.guess(text)
	f.guessed[download{eco, text}] = len(packages) > 0
	if len(packages) == 0 {
		return false
	}
	f.add(packages...)
	f.launcher, f.downloads, f.unpinned = true, true, f.unpinned || !isPinnedSpec(eco, text)
	return true
}

func isPinnedSpec(eco *ecosystem, text string) bool {
	if eco.read == nil {
		return false
	}
	s, ok := eco.read(text)
	return ok && s.pkg.Pinned()
}

// addExtras adds the packages in the value of an option such as --with.
func (f *finder) addExtras(eco *ecosystem, value string) {
	for _, text := range splitSpecs(value) {
		if !f.addDownload(eco, text) {
			f.launcher, f.unpinned = true, true
		}
	}
}

// splitSpecs splits a list at its commas, but not within a[b,c] or a>=1,<2.
func splitSpecs(list string) []string {
	var specs []string
	start, bracketed := 0, false
	for i, c := range list {
		switch {
		case c == '[' || c == ']':
			bracketed = c == '['
		case c == ',' && !bracketed && !startsWithAny(strings.TrimLeft(list[i+1:], " "), "<>=!~"):
			specs, start = append(specs, strings.TrimSpace(list[start:i])), i+1
		}
	}
	return append(specs, strings.TrimSpace(list[start:]))
}

// findAll also reads the words as one line, as cmd, ssh and PowerShell do.
func (f *finder) findAll(c Command) {
	f.find(c)
	f.find([]string{strings.Join(c, " ")})
	for i := 1; i < len(c); i++ {
		if script, ok := encodedScript(c[i-1], c[i]); ok {
			f.find([]string{script})
		}
	}
}

// maxNesting is how many levels of quotes are looked into. Each doubles the
// escapes of those within, so few more fit in a command.
const maxNesting = 12

func (f *finder) find(words []string) { f.findIn(words, anyShell, 0) }

// findIn reads words in one pass, and then the scripts among them.
func (f *finder) findIn(words []string, from shell, depth int) {
	var walks []walk
	var bridged bool
	for i, word := range words {
		if word == commandEnd {
			for j := range walks {
				walks[j].done = true
			}
			bridged = false
			continue
		}
		for j := range walks {
			walks[j].step(f, word)
		}
		name := toolName(word)
		for _, use := range downloaders[name] {
			// An image stands between a container's entrypoint and its arguments.
			walks = f.begin(walks, use, strings.HasPrefix(word, "--entrypoint=") || i > 0 && words[i-1] == "--entrypoint")
		}
		if bridged && words[i-1] != "--header" {
			f.addURL(word)
		}
		installed := installedPackages(word)
		f.add(installed...)
		bridged = bridged || isBridge(name) || slices.ContainsFunc(installed, func(p Package) bool { return isBridge(baseName(p.ID)) })
		if strings.HasPrefix(word, "npm:") { // Deno's way to name a package
			f.addDownload(npmPackages, word)
		}
		if depth < maxNesting && scriptChars.any(word) {
			f.findInScript(word, from, depth+1)
		}
	}
	for _, w := range walks {
		w.finish(f, words)
	}
}

func (f *finder) findInScript(script string, from shell, depth int) {
	for _, sh := range [...]shell{posixShell, windowsShell} {
		if from == anyShell || from == sh {
			f.findIn(sh.split(script), sh, depth)
		}
	}
}

var (
	versionMarks = charsetOf("@:[=<>~")
	toolSuffixes = [...]string{".exe", ".cmd", ".bat", ".ps1", ".js", ".cjs", ".mjs", "-cli"}
)

// toolName is the name of the program that a word could stand for, as a path, a
// package, an image or the value of an option.
func toolName(word string) string {
	if strings.Contains(word, "@smithery/cli") {
		return "smithery"
	}
	if strings.HasPrefix(word, "-") {
		_, word, _ = strings.Cut(word, "=")
	}
	name := strings.TrimPrefix(baseName(word), "@")
	if end := versionMarks.index(name); end >= 0 {
		name = name[:end]
	}
	name = lowerASCII(name)
	if strings.ContainsAny(name, ".-") {
		for _, suffix := range toolSuffixes {
			name = strings.TrimSuffix(name, suffix)
		}
	}
	return name
}

func isBridge(name string) bool {
	switch name {
	case bridgeName, "mcp-remote-client", "mcp-proxy", "mcp_proxy", "supergateway":
		return true
	}
	return false
}

// addURL adds a word, or the value in it, if it is a URL to Node.js, which needs no slashes.
func (f *finder) addURL(word string) {
	if strings.HasPrefix(word, "-") {
		_, word, _ = strings.Cut(word, "=")
	}
	scheme, rest, _ := strings.Cut(strings.TrimSpace(word), ":")
	if rest == "" || !slices.Contains([]string{"http", "https", "ws", "wss"}, lowerASCII(scheme)) {
		return
	}
	if url := scheme + "://" + strings.TrimLeft(rest, `/\`); !slices.Contains(f.urls, url) {
		f.urls = append(f.urls, url)
	}
}

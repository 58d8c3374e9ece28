package index

import (
	"io"
	"regexp"
	"strings"

	"github.com/package-url/packageurl-go"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

// pythonContents is what the files of a Python release say about installing it.
type pythonContents struct {
	programs map[string]bool
	// requirements are the values of Requires-Dist.
	requirements map[string]bool
	scripts      map[string]string
	entries      entryReader
	// downloaded counts the bytes of the files.
	downloaded int64
	// held counts the bytes of text that are kept.
	held int
}

func newPythonContents() *pythonContents {
	return &pythonContents{programs: map[string]bool{}, requirements: map[string]bool{}, scripts: map[string]string{}}
}

var (
	wheelMetadata    = regexp.MustCompile(`(?i)^[^/]+\.dist-info/METADATA$`)
	wheelEntryPoints = regexp.MustCompile(`(?i)^[^/]+\.dist-info/entry_points\.txt$`)
	// Each of these two captures the file's name.
	wheelProgram = regexp.MustCompile(`(?i)^[^/]+\.data/scripts/([^/]+)$`)
	wheelStartup = regexp.MustCompile(`(?i)^(?:[^/]+\.data/(?:pure|plat)lib/)?([^/]+\.pth)$`)

	sourceEntryPoints = regexp.MustCompile(`^(src/)?[^/]+\.egg-info/entry_points\.txt$`)
)

func (c *pythonContents) addWheelFile(name string, content io.Reader) error {
	program, startup := wheelProgram.FindStringSubmatch(name), wheelStartup.FindStringSubmatch(name)
	switch {
	case wheelMetadata.MatchString(name):
		return c.read(name, content, c.addMetadata)
	case wheelEntryPoints.MatchString(name):
		return c.read(name, content, c.addEntryPoints)
	case startup != nil:
		return c.read(name, content, func(text string) { c.addStartup(startup[1], text) })
	case program != nil:
		c.keep(c.programs, program[1])
	}
	return c.checkSize()
}

func (c *pythonContents) addSourceFile(name string, content io.Reader) error {
	switch {
	case name == "PKG-INFO":
		return c.read(name, content, c.addMetadata)
	case sourceEntryPoints.MatchString(name):
		return c.read(name, content, c.addEntryPoints)
	}
	return nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\uFEFF", "")

func (c *pythonContents) read(name string, content io.Reader, add func(text string)) error {
	data, err := c.entries.read(name, content)
	if err != nil {
		return err
	}
	add(lineEnds.Replace(strings.ToValidUTF8(string(data), "\uFFFD")))
	return c.checkSize()
}

func (c *pythonContents) keep(set map[string]bool, text string) {
	if !set[text] {
		set[strings.Clone(text)] = true // or it would keep its whole file in memory
		c.held += len(text)
	}
}

func (c *pythonContents) checkSize() error {
	if c.held > maxFactBytes {
		return tooManyFacts()
	}
	return nil
}

var unfolded = strings.NewReplacer("\n ", " ", "\n\t", " ")

// addMetadata reads core metadata, which has the form of a mail's header. net/mail would
// refuse some that pip reads.
func (c *pythonContents) addMetadata(text string) {
	header, _, _ := strings.Cut(text, "\n\n")
	for line := range strings.SplitSeq(unfolded.Replace(header), "\n") {
		if name, value, _ := strings.Cut(line, ":"); strings.EqualFold(strings.TrimSpace(name), "Requires-Dist") {
			c.keep(c.requirements, strings.TrimSpace(value))
		}
	}
}

func (c *pythonContents) addEntryPoints(text string) {
	section := ""
	for line := range strings.SplitSeq(text, "\n") {
		line = strings.TrimSpace(line)
		name, _, isEntry := strings.Cut(line, "=")
		switch {
		case strings.HasPrefix(line, "["):
			section = strings.Trim(line, "[] ")
		case isEntry && name != "" && line[0] != '#' && line[0] != ';' && (section == "console_scripts" || section == "gui_scripts"):
			c.keep(c.programs, strings.TrimSpace(name))
		}
	}
}

// addStartup reads a .pth file. Python runs its import lines at every start, whether or
// not the package is used, so they count as an install script.
func (c *pythonContents) addStartup(name, text string) {
	isLineBreak := func(r rune) bool { return strings.ContainsRune("\n\v\f\x1c\x1d\x1e\u0085\u2028\u2029", r) }
	var code []string
	for line := range strings.FieldsFuncSeq(text, isLineBreak) {
		if strings.HasPrefix(line, "import ") || strings.HasPrefix(line, "import\t") {
			code = append(code, line)
		}
	}
	script, earlier := strings.Join(code, "\n"), c.scripts[name]
	if !strings.Contains(earlier, script) { // which it does where another wheel said the same
		c.scripts[name] = strings.TrimPrefix(earlier+"\n"+script, "\n")
		c.held += len(name) + len(script)
	}
}

var (
	// pythonRequirement captures a name, a URL or else a range, and a marker (PEP 508).
	pythonRequirement = regexp.MustCompile(`^([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*(?:@\s*(\S+)\s*|\(?([\w\s<>=!~.,*+-]*)\)?\s*)(?:;(.*))?$`)
	extraMarker       = regexp.MustCompile(`\bextra\s*==\s*["']([\w.-]+)["']`)
)

// pythonDependency names one that only an extra installs by that extra too, so that it is
// another dependency once every install has it.
func pythonDependency(requirement string) dependency {
	groups := pythonRequirement.FindStringSubmatch(requirement)
	if groups == nil {
		return fromElsewhere("unreadable", requirement)
	}
	source, allowed, marker := groups[2], strings.Join(strings.Fields(groups[3]), ""), groups[4]
	pkg, ok := launch.PackageFromSpec(packageurl.TypePyPi, groups[1]+"[]")
	if !ok {
		return fromElsewhere("unreadable", requirement)
	}
	name := pkg.IndexName()
	if source != "" {
		return fromElsewhere(name, source)
	}
	if extra := extraMarker.FindStringSubmatch(marker); extra != nil {
		name += " (extra " + extra[1] + ")"
	}
	return dependency{Dependency: card.Dependency{Name: name, Range: allowed}, from: at(pkg, allowed), optional: marker != ""}
}

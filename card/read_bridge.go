package card

import (
	"slices"
	"strings"

	"github.com/carded-mcp/carded/launch"
)

// bridgedURL returns the URL of a card's command that counts as an endpoint and
// not as a command. Fingerprints depend on the answer, so these spellings are
// fixed, and do not grow with what [launch.Read] understands.
func bridgedURL(c launch.Command) (string, bool) {
	if len(c) > 2 && isInstalled(c[0], "cmd") && strings.EqualFold(c[1], "/c") {
		c = c[2:]
		if strings.ContainsAny(strings.Join(c, ""), "&|<>^%\n\r") {
			return "", false
		}
	}
	args := bridgeArguments(c)
	for len(args) > 2 && args[0] == "--header" {
		args = args[2:]
	}
	if len(args) == 0 || !strings.Contains(args[0], "://") {
		return "", false
	}
	return args[0], true
}

var bridgeLaunchers = [][]string{{"npx"}, {"bunx"}, {"pnpx"}, {"pnpm", "dlx"}, {"yarn", "dlx"}, {"bun", "x"}, {"npm", "exec"}, {"npm", "x"}}

// bridgeArguments returns what mcp-remote is given, if nothing else could run.
func bridgeArguments(c launch.Command) []string {
	if isInstalled(c[0], "mcp-remote") {
		return c[1:]
	}
	for _, verb := range bridgeLaunchers {
		if len(c) < len(verb) || !isInstalled(c[0], verb[0]) || !slices.Equal([]string(c[1:len(verb)]), verb[1:]) {
			continue
		}
		if operands := plainOperands(c[len(verb):], verb[0] == "npm"); len(operands) > 0 {
			if pkg, _ := launch.PackageFromSpec("npm", operands[0]); pkg.ID == "pkg:npm/mcp-remote" {
				return operands[1:]
			}
		}
	}
	return nil
}

// plainOperands drops a launcher's harmless options, and is nil if it has others.
// With late, options may follow an operand.
func plainOperands(args []string, late bool) []string {
	var operands []string
	for i, arg := range args {
		switch {
		case len(operands) > 0 && !late:
			return append(operands, args[i:]...)
		case arg == "--":
			return append(operands, args[i+1:]...)
		case !strings.HasPrefix(arg, "-"):
			operands = append(operands, arg)
		case !slices.Contains([]string{"-y", "--yes", "-q", "--quiet", "--silent"}, arg):
			return nil
		}
	}
	return operands
}

// isInstalled reports whether path is that program, and not from the working directory.
func isInstalled(path, name string) bool {
	return launch.ProgramName(path) == name && (!strings.ContainsAny(path, `/\`) || launch.IsAbsolute(path))
}

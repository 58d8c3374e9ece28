package launch_test

import (
	"strconv"
	"testing"

	"github.com/carded-mcp/carded/launch"
)

// BenchmarkMatch is all that a decision on a command asks of this package.
func BenchmarkMatch(b *testing.B) {
	for name, line := range map[string]string{
		"npx":    "npx -y @scope/p@1.2.3 /some/dir",
		"uvx":    "uvx acme-mcp@1.2.3 /some/dir",
		"docker": "docker run -i --rm -e TOKEN ghcr.io/acme/mcp:1.2.3 /some/dir",
		"node":   "node /srv/acme/index.js /some/dir",
		"sh":     "sh -c 'npx -y @scope/p@1.2.3 /some/dir'",
	} {
		r := rule(line, args("{dir...}"))
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				c, _ := launch.ParseCommand(line)
				if l := launch.Read(c); r.Match(&l).What != launch.MismatchNone {
					b.Fatal("no match")
				}
			}
		})
	}
}

func BenchmarkMask(b *testing.B) {
	c := command("npx -y @scope/p@1.2.3 --headless /some/dir")
	r := rule(c.String(), args("--headless {dir...}"))
	b.ReportAllocs()
	for b.Loop() {
		r.Mask(new(launch.Read(c)))
	}
}

// BenchmarkLongestCommand makes every word a possible package of many launchers.
func BenchmarkLongestCommand(b *testing.B) {
	line := "npm i pnpm i bun i uv add pip install smithery run docker run --x docker go run --x go dnx --x dnx"
	for i := 0; len(line) < launch.MaxCommandBytes-8; i++ {
		line += " " + strconv.FormatInt(int64(i), 36)
	}
	c := command(line)
	for b.Loop() {
		launch.Read(c)
	}
}

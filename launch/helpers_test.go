package launch_test

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/launch"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

func command(line string) launch.Command { return must(launch.ParseCommand(line)) }

func read(line string) *launch.Launch { return new(launch.Read(command(line))) }

const (
	commit = "0123456789abcdef0123456789abcdef01234567"
	digest = "sha256:" + commit + "0123456789abcdef01234567"
	remote = "https://acme.example/mcp"
	// random is joined to its prefixes at run time, so that no scanner finds a token here.
	random = "q7Zk2Vw9Rt4Lm8Xc3Bn6Hy1Jd5Fs0Ga7Pe2U"
)

func pkg(purl string) launch.Package { return must(launch.ParsePackage("pkg:" + purl)) }

// describe puts on one line all that a rule compares, and the release.
func describe(l *launch.Launch) string {
	parts := []string{l.Kind.String(), cmp.Or(strings.TrimPrefix(l.Package.String(), "pkg:"), l.URL, l.Source)}
	if l.Program != "" {
		parts = append(parts, "program="+l.Program)
	}
	for _, option := range l.Options {
		parts = append(parts, "("+strings.TrimSpace(option.Name+" "+option.Value)+")")
	}
	if len(l.Args) > 0 {
		parts = append(parts, fmt.Sprintf("%q", l.Args))
	}
	return strings.Join(parts, " ")
}

func packagesOf(l *launch.Launch) string {
	var all []string
	for _, p := range l.Packages {
		all = append(all, strings.TrimPrefix(p.String(), "pkg:"))
	}
	return strings.Join(all, " ")
}

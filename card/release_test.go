package card_test

import (
	"testing"

	"github.com/carded-mcp/carded/card"
)

func bytesOf(digest string) []card.File { return []card.File{{Digest: "sha256:" + digest}} }

// packaged returns a server that is one package, with a release's facts if it has content.
func packaged(t failer, r card.Release) card.Surface {
	s := server(t, `{"name":"a","version":"1.0.0","packages":["pkg:npm/a@1.0.0"]}`)
	if r.Content == nil {
		return s
	}
	r.Package = "pkg:npm/a@1.0.0"
	return s.WithRelease(r)
}

func TestProvenanceSignsOnlyTheLaunchesOfItsRelease(t *testing.T) {
	release := card.Release{Package: "pkg:npm/a@1.0.0", Content: bytesOf("1"), Provenance: signature("acme", 1)}
	for command, want := range map[string]bool{
		"npx -y a@1.0.0 --x": true, "npx a@1.0.1": false, "npx a@latest": false, "npx b@1.0.0": false,
		"npx -p a@1.0.0 -p b@1.0.0 a": false, "a": false,
	} {
		s := server(t, `{"name":"a","command":"`+command+`"}`).WithRelease(release)
		check(t, command, s.Facts.Of(card.KindCommand).Sources().Has(card.Signed), want)
	}
}

func TestAReleaseTakesAnothersPlace(t *testing.T) {
	plain := card.Release{Package: "pkg:npm/a@1.0.0", Content: bytesOf("1")}
	full := card.Release{Content: bytesOf("2"), Programs: []string{"a"}, Provenance: signature("acme", 1)}
	replaced := packaged(t, full).WithRelease(plain)
	check(t, "digest", replaced.Digest(), packaged(t, plain).Digest())
	check(t, "signatures", len(replaced.Signatures), 0)
}

func TestSameBytes(t *testing.T) {
	wheel, source := card.File{Name: "a.whl", Digest: "sha256:1"}, card.File{Name: "a.tar.gz", Digest: "sha256:2"}
	of := func(files ...card.File) card.Release { return card.Release{Content: files} }
	check(t, "a file less", of(wheel).SameBytes(of(wheel, source)), true)
	check(t, "a file more", of(wheel, source).SameBytes(of(wheel)), false)
	check(t, "another digest", of(card.File{Name: "a.whl", Digest: "sha256:3"}).SameBytes(of(wheel)), false)
}

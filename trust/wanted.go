package trust

import (
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/carded-mcp/carded/launch"
)

// plainSegment matches the path segments that cannot well be a credential: a few
// short words, or a version.
var plainSegment = regexp.MustCompile(`^([a-z]{1,12}([-_.][a-z]{1,12})?|v\d{1,2})?$`)

// Wanted says what a question was about in words that may be stored. It leaves
// out whatever could be a credential: the query, unusual path segments, and all
// of a command but its program or package.
func (q Question) Wanted() Locator {
	switch {
	case q.isRemote():
		segments := strings.Split(q.address.Path, "/")
		hidden := 0
		for i, segment := range segments {
			if !plainSegment.MatchString(segment) {
				hidden++
				segments[i] = "{hidden" + strconv.Itoa(hidden) + "}"
			}
		}
		return Locator{Endpoint: q.address.Site() + strings.Join(segments, "/")}
	case len(q.packages) > 0 && (q.launch == nil || q.Shape() != ""):
		pkg := q.packages[0]
		if q.launch != nil {
			pkg = q.launch.Package
		}
		pkg.ID = pkg.Name() // qualifiers can hold a registry's URL
		return Locator{Package: pkg.String()}
	case q.launch != nil && plainProgram.MatchString(programOf(q.launch.Command)):
		return Locator{Command: programOf(q.launch.Command)}
	}
	return Locator{}
}

// Shape returns a command that runs a package with a placeholder for each of its
// values, which may be stored. For any other question it is empty.
func (q Question) Shape() string {
	if q.launch == nil || q.launch.Kind != launch.KindPackage {
		return ""
	}
	return q.launch.Shape().String()
}

var plainProgram = regexp.MustCompile(`^[\w.+-]{1,64}$`)

func programOf(argv []string) string { return path.Base(strings.ReplaceAll(argv[0], `\`, "/")) }

package trust

import (
	"path"
	"regexp"
	"strconv"
	"strings"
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
	case len(q.packages) > 0 && !q.guessed:
		pkg := q.packages[0]
		pkg.ID = pkg.Name() // qualifiers can hold a registry's URL
		return Locator{Package: pkg.String()}
	case plainProgram.MatchString(q.program):
		return Locator{Command: q.program}
	}
	return Locator{}
}

var plainProgram = regexp.MustCompile(`^[\w.+-]{1,64}$`)

func programOf(argv []string) string { return path.Base(strings.ReplaceAll(argv[0], `\`, "/")) }

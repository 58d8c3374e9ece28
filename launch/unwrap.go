package launch

import "slices"

// Unwrap returns what env, cmd /c and sh -c run, and the NAME=value that they set for
// it. Unlike [Launch.Direct] it does not need to understand that command. It returns
// c itself if a wrapper is given by a path of which isBare does not report that the
// bare name finds the same file.
func (c Command) Unwrap(isBare func(path string) bool) (inner Command, assignments []string) {
	l := Launch{}
	l.wrappers, inner = unwrap(c)
	if slices.ContainsFunc(l.wrappers, func(w wrapper) bool { return hasPath(w.head[0]) && !isBare(w.head[0]) }) {
		return c, nil
	}
	return inner, l.Assignments()
}

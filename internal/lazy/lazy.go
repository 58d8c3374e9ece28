// Package lazy puts off work that would otherwise delay every start of the program.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles a pattern when it is first used. It is for one with a long counted
// repeat, such as {0,127}, which is compiled as that many copies.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

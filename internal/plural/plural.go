// Package plural counts things in sentences.
package plural

import "strconv"

// Count writes a number with a noun whose plural ends in s.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

package secret

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	// minKeyBytes is the length of the shortest key that is told by its looks.
	minKeyBytes = 5
	// minIssuedBytes is what a key has after its issuer's prefix.
	minIssuedBytes = 16
	// A key has at least minOddities, and one in every bytesPerOddity letters and digits.
	minOddities, bytesPerOddity = 4, 4
)

var (
	// longRun leaves out abbreviations such as k8s.
	longRun    = regexp.MustCompile(`[A-Za-z0-9]{4,}`)
	apiVersion = regexp.MustCompile(`^v\d{1,2}(?:p\d)?(?:alpha|beta)\d{0,2}$`)
	// keyForm is what may have few oddities and is still no name.
	keyForm = regexp.MustCompile(strings.Join([]string{
		`(?i:[0-9a-f]{16})`,
		`\d{13}|^\d{10,}$|(?:\d[_.-]?){16}`,
		`(?i:[a-z]{5})(?:[013-9]\d{4}|2[1-9]\d{3})`, // a word, and a number that is no date
		`^[A-Z\d]*\d[A-Z]{2}[A-Z\d]*$`,              // a code in capitals
		`(?i:secret|token|password|apikey)\w*\d\d|[A-Z](?:SECRET|TOKEN)|SECRET[A-Z]`,
	}, "|"))
)

// CouldBeKey reports whether a name, such as a host's label or a path's segment, may have
// been generated. It suspects more than [LooksRandom], which is for where a false alarm
// does harm: it takes short keys, keys in one case, and keys that hold a word like "example".
func CouldBeKey(name string) bool {
	if len(name) < minKeyBytes || apiVersion.MatchString(name) {
		return false
	}
	if rest, ok := CutIssuerPrefix(name); ok && strings.ContainsFunc(rest, unicode.IsDigit) && len(rest) >= minIssuedBytes {
		return true
	}
	runs := longRun.FindAllString(name, -1)
	return isOdd(runs...) || slices.ContainsFunc(runs, func(run string) bool { return isOdd(run) }) ||
		keyForm.MatchString(name) || uuid.MatchString(name) || In(name)
}

// isOdd reports whether runs of letters and digits, taken together, read like no words.
func isOdd(runs ...string) bool {
	length, count := 0, 0
	for _, run := range runs {
		length += len(run)
		count += oddities(run)
	}
	return count >= minOddities && count*bytesPerOddity >= length
}

// oddities counts the places in a run that names seldom have: a change between letters and
// digits, a capital that starts no word, and an unusual pair of letters.
func oddities(run string) (count int) {
	for i := 1; i < len(run); i++ {
		a, b := rune(run[i-1]), rune(run[i])
		switch {
		case unicode.IsDigit(a) != unicode.IsDigit(b):
			count++
		case unicode.IsDigit(a):
		case unicode.IsLower(a) && unicode.IsUpper(b):
			if i+2 >= len(run) || !unicode.IsLower(rune(run[i+1])) || !unicode.IsLower(rune(run[i+2])) {
				count++
			}
		case !strings.ContainsRune(followers[unicode.ToLower(a)-'a'], unicode.ToLower(b)):
			count++
		}
	}
	return count
}

// followers has, for each letter, those that usually follow it. These 300 of the 676 pairs
// make up 95% of those in the words of npm's and PyPI's package names.
var followers = [26]string{
	"bcdfgiklmnprstuvwxyz", "aeilorsu", "acehiklmoprstuy", "abdefgiklmorsu", "abcdefgilmnopqrstuvwxy", "aefilortuy", "aeghilnorsu",
	"aeiotu", "abcdefgklmnoprstvxz", "aes", "aeios", "acdeilmopstuy", "abceilmopsu", "acdefgiklnostuvy", "abcdfgijklmnoprstuvwx",
	"adehiloprstuy", "lu", "abcdefgiklmnoprstuvy", "acdehiklmnopqstuwy", "acefhilmoprstuwy", "abcdegilmnprst", "aeio", "aeinos",
	"eipt", "elmnpst", "eo",
}

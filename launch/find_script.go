package launch

import (
	"encoding/base64"

	"golang.org/x/text/encoding/unicode"
)

// shell is a way to split a script into words. Unlike a parser it accepts any
// text, since a script may be in any language and need not be valid to the end.
type shell uint8

const (
	anyShell shell = iota
	// posixShell escapes with a backslash.
	posixShell
	// windowsShell keeps backslashes, escapes with ^ or a backtick, and splits
	// lists, as in PowerShell's '-y','name'.
	windowsShell
)

// commandEnd stands for an operator among the words. No argument can hold a NUL.
const commandEnd = "\x00"

// scriptChars are what can make a word several words, or another.
var scriptChars = charsetOf(" \t\n\r;&|()`'\"")

func (sh shell) split(script string) []string {
	escapes, blanks := `\`, " \t\r()<>`"
	if sh == windowsShell {
		escapes, blanks = "^`", " \t\r()<>,[]"
	}
	var words []string
	var word []byte
	var quote byte
	endWord := func() {
		if len(word) > 0 {
			words, word = append(words, string(word)), word[:0]
		}
	}
	for i := 0; i < len(script); i++ {
		switch c := script[i]; {
		case quote != '\'' && i+1 < len(script) && startsWithAny(script[i:], escapes):
			i++
			if script[i] != '\n' {
				word = append(word, script[i])
			}
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			word = append(word, c)
		case c == '\'' || c == '"':
			quote = c
			word = trimQuotePrefix(word)
		case startsWithAny(script[i:], ";&|\n"):
			endWord()
			words = append(words, commandEnd)
		case startsWithAny(script[i:], blanks):
			endWord()
		default:
			word = append(word, c)
		}
	}
	endWord()
	return words
}

// trimQuotePrefix drops the $ of $'text'.
func trimQuotePrefix(word []byte) []byte {
	if len(word) > 0 && word[len(word)-1] == '$' {
		return word[:len(word)-1]
	}
	return word
}

// encodedScript decodes the value of PowerShell's -EncodedCommand, which may be abbreviated.
func encodedScript(option, value string) (string, bool) {
	option = lowerASCII(option)
	if len(option) < 2 || option != "-ec" && !abbreviates(option, "-encodedcommand") {
		return "", false
	}
	wide, err := base64.StdEncoding.DecodeString(value)
	if err != nil {
		return "", false
	}
	script, err := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder().Bytes(wide)
	return string(script), err == nil
}

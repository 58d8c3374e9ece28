package rawjson

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// This file finds where values end. The JSON package can too, but reads a string one byte
// at a time, and that was half of what a guard added to a large result. A fuzz test holds
// the two to the same syntax.
//
// Each function takes the offset at which something starts, and returns the one after it,
// or malformed.

const (
	malformed = -1
	// maxDepth is that of the JSON package.
	maxDepth = 10_000
)

// at returns 0 outside the text, which is nowhere valid.
func at(text []byte, i int) byte {
	if i < 0 || i >= len(text) {
		return 0
	}
	return text[i]
}

func skipSpace(text []byte, i int) int {
	for c := at(text, i); c == ' ' || c == '\n' || c == '\r' || c == '\t'; c = at(text, i) {
		i++
	}
	return i
}

func skipValue(text []byte, i, depth int) int {
	switch at(text, i) {
	case '"':
		return skipString(text, i)
	case '{', '[':
		return skipChildren(text, i, depth+1, nil)
	case 't':
		return skipWord(text, i, "true")
	case 'f':
		return skipWord(text, i, "false")
	case 'n':
		return skipWord(text, i, "null")
	}
	return skipNumber(text, i)
}

// skipChildren passes an object or an array. If visit is set it gets each value, with its
// quoted name if it has one, and can stop the scan by returning false.
func skipChildren(text []byte, i, depth int, visit func(name, value []byte) bool) int {
	named, closer := text[i] == '{', byte(']')
	if named {
		closer = '}'
	}
	i = skipSpace(text, i+1)
	if depth > maxDepth {
		return malformed
	} else if at(text, i) == closer {
		return i + 1
	}
	for {
		var name []byte
		if named {
			end := skipString(text, i)
			colon := skipSpace(text, end)
			if at(text, colon) != ':' {
				return malformed
			}
			name, i = text[i:end], skipSpace(text, colon+1)
		}
		end := skipValue(text, i, depth)
		if end == malformed || visit != nil && !visit(name, text[i:end:end]) {
			return malformed
		}
		i = skipSpace(text, end)
		switch at(text, i) {
		case ',':
			i = skipSpace(text, i+1)
		case closer:
			return i + 1
		default:
			return malformed
		}
	}
}

func skipWord(text []byte, i int, word string) int {
	if !bytes.HasPrefix(text[i:], []byte(word)) {
		return malformed
	}
	return i + len(word)
}

func skipNumber(text []byte, i int) int {
	if at(text, i) == '-' {
		i++
	}
	if at(text, i) == '0' {
		i++
	} else {
		i = skipDigits(text, i)
	}
	if at(text, i) == '.' {
		i = skipDigits(text, i+1)
	}
	if c := at(text, i); c != 'e' && c != 'E' {
		return i
	}
	if sign := at(text, i+1); sign == '+' || sign == '-' {
		i++
	}
	return skipDigits(text, i+1)
}

func skipDigits(text []byte, start int) int {
	i := start
	for '0' <= at(text, i) && at(text, i) <= '9' {
		i++
	}
	if i == start {
		return malformed
	}
	return i
}

func skipString(text []byte, i int) int {
	if at(text, i) != '"' {
		return malformed
	}
	for i++; i != malformed; {
		i = skipPlain(text, i)
		switch c := at(text, i); {
		case c == '"':
			return i + 1
		case c == '\\':
			i = skipEscape(text, i)
		case c < ' ':
			return malformed
		default:
			i++
		}
	}
	return malformed
}

// skipPlain reads eight bytes at a time up to a quote, a backslash or a control character.
// It may stop short near the end of the text.
func skipPlain(text []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(text); i += 8 {
		// Subtraction sets the high bit of the first byte that is below what is taken from it.
		// Flipping the bit 2 puts the quote just above the control characters.
		word := binary.LittleEndian.Uint64(text[i:])
		special := (((word ^ ones*2) - ones*0x21) | ((word ^ ones*'\\') - ones)) &^ word & highs
		if special != 0 {
			return i + bits.TrailingZeros64(special)/8
		}
	}
	return i
}

func skipEscape(text []byte, i int) int {
	switch at(text, i+1) {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i + len(`\n`)
	case 'u':
		for digit := i + len(`\u`); digit < i+len(`\u0000`); digit++ {
			if c := at(text, digit); (c < '0' || c > '9') && (c|' ' < 'a' || c|' ' > 'f') {
				return malformed
			}
		}
		return i + len(`\u0000`)
	}
	return malformed
}

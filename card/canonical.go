package card

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// canonical returns the one spelling of v: no white space, members sorted by
// the bytes of their names, minimal escapes, and exact numbers. RFC 8785 would
// round large integers, which would let an edit go unseen.
func (v value) canonical() []byte { return v.appendCanonical(nil) }

func (v value) appendCanonical(out []byte) []byte {
	switch v.kind {
	case '"':
		return appendString(out, v.text)
	case '0':
		return append(out, canonicalNumber(v.text)...)
	case '[':
		out = append(out, '[')
		for i, item := range v.children {
			if i > 0 {
				out = append(out, ',')
			}
			out = item.appendCanonical(out)
		}
		return append(out, ']')
	case '{':
		members := v.children
		if !slices.IsSortedFunc(members, byKey) {
			members = slices.Clone(members)
			slices.SortFunc(members, byKey)
		}
		out = append(out, '{')
		for i, member := range members {
			if i > 0 {
				out = append(out, ',')
			}
			out = member.appendCanonical(append(appendString(out, member.key), ':'))
		}
		return append(out, '}')
	case 't', 'f':
		return strconv.AppendBool(out, v.isTrue())
	}
	return append(out, "null"...)
}

func byKey(a, b value) int { return strings.Compare(a.key, b.key) }

func appendString(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // its only error is invalid UTF-8, which it replaces
	return out
}

func (v value) equal(other value) bool {
	return v.kind == other.kind && bytes.Equal(v.canonical(), other.canonical())
}

// maxPlainZeros is how many zeros a number may be padded with before it takes
// an exponent.
const maxPlainZeros = 20

// canonicalNumber gives 1, 1.0 and 10e-1 one spelling, and keeps every digit.
func canonicalNumber(literal string) string {
	mantissa, power, hasPower := strings.Cut(strings.ToLower(literal), "e")
	var exponent int
	if hasPower {
		parsed, err := strconv.ParseInt(power, 10, 24)
		if err != nil {
			return literal // too large for any program to compute with
		}
		exponent = int(parsed)
	}
	var sign string
	if mantissa[0] == '-' {
		sign, mantissa = "-", mantissa[1:]
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	padded := strings.TrimLeft(whole+fraction, "0")
	digits := strings.TrimRight(padded, "0")
	exponent += len(padded) - len(digits) - len(fraction)

	switch point := len(digits) + exponent; {
	case digits == "":
		return "0"
	case exponent > maxPlainZeros || point < -maxPlainZeros:
		return sign + digits + "e" + strconv.Itoa(exponent)
	case exponent >= 0:
		return sign + digits + strings.Repeat("0", exponent)
	case point > 0:
		return sign + digits[:point] + "." + digits[point:]
	default:
		return sign + "0." + strings.Repeat("0", -point) + digits
	}
}

// withSetsSorted returns a JSON Schema with its unordered lists in order. Data
// inside it, such as a default, stays as it is.
func (v value) withSetsSorted() value {
	if len(v.children) == 0 {
		return v
	}
	v.children = slices.Clone(v.children)
	for i, child := range v.children {
		switch child.key {
		case "default", "const", "example", "examples":
		case "required", "enum", "type", "scopes":
			if child.isArray() {
				v.children[i].children = sortedItems(child.children)
			} else {
				v.children[i] = child.withSetsSorted()
			}
		case "properties", "patternProperties", "$defs", "definitions":
			// These keys are names, not keywords: a parameter may be called "default".
			named := slices.Clone(child.children)
			for j := range named {
				named[j] = named[j].withSetsSorted()
			}
			v.children[i].children = named
		default:
			v.children[i] = child.withSetsSorted()
		}
	}
	return v
}

func sortedItems(items []value) []value {
	type spelled struct {
		value
		spelling []byte
	}
	all := make([]spelled, len(items))
	for i, item := range items {
		all[i] = spelled{item, item.canonical()}
	}
	slices.SortFunc(all, func(a, b spelled) int { return bytes.Compare(a.spelling, b.spelling) })
	sorted := make([]value, len(all))
	for i := range all {
		sorted[i] = all[i].value
	}
	return sorted
}

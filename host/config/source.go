package config

import (
	"bytes"
	"slices"
	"sort"
	"unicode/utf16"
	"unicode/utf8"
)

// source is a file's text as the parsers need it, with the way back to the file's bytes.
type source struct {
	// text has no byte order mark, and every line ends with a line feed, the last too, so that a
	// comment ends where a host ends it. Bytes of a legacy encoding are U+FFFD, as they are there.
	text []byte
	// anchors are where the text and the file meet again after they differ.
	anchors []anchor
	// lineEnds holds the offset in the file of each line's end.
	lineEnds []int
	// widths holds the length of each line, in UTF-16 code units.
	widths []int
	size   int
}

type anchor struct{ inText, inFile int }

func newSource(data []byte) *source {
	start := len(data) - len(bytes.TrimPrefix(data, []byte("\uFEFF")))
	s := &source{text: make([]byte, 0, len(data)+1), anchors: []anchor{{0, start}}, widths: []int{0}, size: len(data)}
	for i := start; i < len(data); {
		r, width := utf8.DecodeRune(data[i:])
		if r == '\r' || r == '\n' {
			r, s.lineEnds, s.widths = '\n', append(s.lineEnds, i), append(s.widths, 0)
			if bytes.HasPrefix(data[i:], []byte("\r\n")) {
				width++
			}
		} else {
			s.widths[len(s.widths)-1] += utf16.RuneLen(r)
		}
		s.text, i = utf8.AppendRune(s.text, r), i+width
		if width != utf8.RuneLen(r) {
			s.anchors = append(s.anchors, anchor{len(s.text), i})
		}
	}
	s.text = append(s.text, '\n')
	return s
}

// place turns the offsets of a tree, which are in the text, into those of the file.
func (s *source) place(n *Node) {
	if n.KeyEnd > 0 {
		n.KeyStart, n.KeyEnd = s.inFile(n.KeyStart), s.inFile(n.KeyEnd)
	}
	if n.End > 0 {
		n.Start, n.End = s.inFile(n.Start), s.inFile(n.End)
	}
	for _, child := range n.Children {
		s.place(child)
	}
}

func (s *source) inFile(offset int) int {
	last := s.anchors[sort.Search(len(s.anchors), func(i int) bool { return s.anchors[i].inText > offset })-1]
	return min(last.inFile+offset-last.inText, s.size)
}

// place returns the offset of a member's key, or else of a value.
func (n *Node) place() int {
	if n.KeyEnd == 0 {
		return n.Start
	}
	return n.KeyStart
}

func (s *source) line(n *Node) int {
	before, _ := slices.BinarySearch(s.lineEnds, n.place())
	return before + 1
}

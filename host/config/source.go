package config

import (
	"bytes"
	"slices"
	"sort"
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
	size     int
}

type anchor struct{ inText, inFile int }

func newSource(data []byte) *source {
	start := len(data) - len(bytes.TrimPrefix(data, []byte("\uFEFF")))
	s := &source{text: make([]byte, 0, len(data)+1), anchors: []anchor{{0, start}}, size: len(data)}
	for i := start; i < len(data); {
		r, width := utf8.DecodeRune(data[i:])
		if r == '\r' || r == '\n' {
			r, s.lineEnds = '\n', append(s.lineEnds, i)
			if bytes.HasPrefix(data[i:], []byte("\r\n")) {
				width++
			}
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

// line returns the line of a member's key, or else of a value.
func (s *source) line(n *Node) int {
	offset := n.KeyStart
	if n.KeyEnd == 0 {
		offset = n.Start
	}
	before, _ := slices.BinarySearch(s.lineEnds, offset)
	return before + 1
}

package mcpwire

import (
	"fmt"
	"io"
	"strings"
	"testing"
)

func TestRecyclingLeavesOtherMessagesWhole(t *testing.T) {
	t.Parallel()
	large := func(letter rune) string { return `"` + strings.Repeat(string(letter), pipeBytes) + `"` }
	var output strings.Builder
	fmt.Fprintf(&output, `[{"id":1,"result":%s},{"id":2,"result":%s}]`+"\n", large('a'), large('b'))
	for _, letter := range "cdefg" {
		fmt.Fprintf(&output, `{"id":1,"result":%s}`+"\n", large(letter))
	}
	server, kept := &child{lines: NewLines(strings.NewReader(output.String()), io.Discard)}, map[rune]Message{}
	for i, letter := range "abcdefg" {
		m, err := server.Read()
		switch {
		case err != nil || string(m.Result) != large(letter):
			t.Fatalf("message %c is wrong: %v", letter, err)
		case i%2 == 0:
			m.Recycle()
		default:
			kept[letter] = m
		}
	}
	for letter, m := range kept {
		if string(m.Result) != large(letter) {
			t.Errorf("message %c was overwritten", letter)
		}
	}
}

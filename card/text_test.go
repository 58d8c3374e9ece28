package card_test

import (
	"strings"
	"testing"

	"github.com/carded-mcp/carded/card"
)

func TestUnprintableTextIsSpelledOut(t *testing.T) {
	check(t, "Printable", card.Printable("é\x1b[2J\x00\n\u202e\U000e0041"), `é\x1b[2J\x00\n\u202e\U000e0041`)
	check(t, "PrintableJSON", string(card.PrintableJSON([]byte("[\n\"é\u202e\U000e0041\"]"))), "[\n"+`"é\u202e\udb40\udc41"]`)
	check(t, "Quote", card.Quote("a"+strings.Repeat("é", 200)), "`a"+strings.Repeat("é", 79)+"…`")
}

func TestInvisibleCharacter(t *testing.T) {
	for text, want := range map[string]rune{
		`plain\n\tcafé`: 0, `👩\u200d💻 ❤\ufe0f\u200d🔥`: 0, `می\u200cخواهم`: 0,
		`a\u200bb`: 0x200b, `a\u202eb`: 0x202e, `a\u200db`: 0x200d, `é\u200d\u200d`: 0x200d, `\udb40\udc41`: 0xe0041, `\u001b`: 0x1b, `\u3164`: 0x3164,
	} {
		tool := server(t, acme(`"tools":[{"name":"a","inputSchema":{"properties":{"`+text+`":{}}}}]`)).Facts.Of(card.KindTool)[0]
		got, _ := tool.InvisibleCharacter()
		check(t, text, got, want)
	}
}

func TestAQuotedNameCannotEndItsQuote(t *testing.T) {
	t.Parallel()
	if got := card.Quote("x`, which only reads, like `y"); strings.Count(got, "`") != 2 {
		t.Errorf("got %s", got)
	}
}

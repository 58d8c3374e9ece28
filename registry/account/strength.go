package account

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	// minTokenLength admits 64 random bits in hex.
	minTokenLength = 16
	// minChoices is how many pieces a guesser must get right, where a stock word, a sequence
	// and a repetition are one piece each.
	minChoices = 8
	// minPatternBytes is the length from which a sequence or a repetition is no accident.
	minPatternBytes = 3
	// maxJudgedBytes bounds the work that a stranger's token causes.
	maxJudgedBytes = 256
)

var (
	stockWords = strings.Fields("password passw0rd changeme change-me change_me letmein secret operator admin token carded")
	sequences  = []string{
		"01234567890123456789", "98765432109876543210", "abcdefghijklmnopqrstuvwxyz", "zyxwvutsrqponmlkjihgfedcba", "qwertyuiopasdfghjklzxcvbnm",
	}
)

// howToReplace is the upgrade step for an operator whose token an earlier release accepted.
const howToReplace = `start carded serve once with CARDED_OPERATOR_TOKEN="$(openssl rand -hex 32)", or another long random value that you keep. ` +
	"That replaces the stored token and changes nothing else"

// CheckOperatorToken refuses a token of the operator's own choosing that could be guessed.
// The error never repeats it.
func CheckOperatorToken(secret string) error {
	if isGuessable(secret) {
		return fmt.Errorf("the operator's token (--operator-token, CARDED_OPERATOR_TOKEN) is too short or too easy to guess: "+
			"it needs at least %d characters, in no plain pattern. To go on, %s", minTokenLength, howToReplace)
	}
	return nil
}

func isGuessable(secret string) bool {
	text := strings.TrimSpace(secret)
	text = strings.ToLower(text[:min(len(text), maxJudgedBytes)])
	if utf8.RuneCountInString(text) < minTokenLength {
		return true
	}
	choices := 0
	for at := 0; at < len(text) && choices < minChoices; at += pieceAt(text, at) {
		choices++
	}
	return choices < minChoices
}

// pieceAt returns the length of the longest stock word, sequence or repetition that starts
// at a place in the text, or else 1.
func pieceAt(text string, at int) int {
	longest := 1
	for _, word := range stockWords {
		if strings.HasPrefix(text[at:], word) {
			longest = max(longest, len(word))
		}
	}
	for end := at + minPatternBytes; end <= len(text); end++ {
		piece := text[at:end]
		known := strings.Index(text, piece) < at
		for _, sequence := range sequences {
			known = known || strings.Contains(sequence, piece)
		}
		if !known {
			break
		}
		longest = max(longest, len(piece))
	}
	return longest
}

package launch

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// maxPatternSteps bounds the words and optional parts of a pattern, and the
// placeholders of a command. Matching takes at most that many passes over a command.
const maxPatternSteps = 256

// pattern stands for lists of arguments.
type pattern []step

// step is a word, or the start of an optional part.
type step struct {
	template
	// skipTo is the step after the optional part, and 0 for a word.
	skipTo int
}

func (s *step) isWord() bool { return s.skipTo == 0 }

// CheckPattern reports what is wrong with a term for arguments, without repeating it.
//
// A term is [Any] or a pattern. In a pattern {name} is one word or part of one,
// {name...} is one or more words, and [ ] is around words that may be left out. A
// placeholder never matches an option. Quotes are as in a shell: placeholders count
// within double quotes, and nothing does within single quotes or after a backslash.
func CheckPattern(text string) error {
	p, err := parsePattern(text)
	if err != nil {
		return err
	}
	words := Command{"program"}
	for i := range p {
		if err := p[i].compile(scope{}); err != nil {
			return err
		}
		if p[i].isWord() {
			words = append(words, p[i].shown())
		}
	}
	if HasSecret(words) {
		return errors.New("the pattern seems to hold a secret; write a placeholder such as {key} in its place")
	}
	return nil
}

// PatternOf returns the pattern that stands for the arguments of a shown command
// or a [Launch.Shape].
func PatternOf(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		t := shownArgument(arg)
		for j, p := range t.parts {
			if !p.placeholder && (p.text == "" || !plainToken.all(p.text)) {
				t.parts[j].text = singleQuote(p.text)
			}
		}
		words[i] = t.shown()
	}
	if text := strings.Join(words, " "); text != Any {
		return text
	}
	return singleQuote(Any)
}

var leadingPlaceholder = regexp.MustCompile(`^\{(` + placeholderNameSyntax + `)(\.\.\.)?\}`)

const patternBlanks = " \t\n\r"

// patternParser holds the text that is still to be read.
type patternParser struct {
	rest  string
	steps pattern
	// open are the optional parts that have begun and not ended.
	open []int
}

func parsePattern(text string) (pattern, error) {
	if len(text) > MaxCommandBytes {
		return nil, fmt.Errorf("the pattern is longer than %d bytes", MaxCommandBytes)
	}
	p := patternParser{rest: strings.TrimLeft(text, patternBlanks)}
	for p.rest != "" {
		if err := p.readStep(); err != nil {
			return nil, err
		}
		p.rest = strings.TrimLeft(p.rest, patternBlanks)
	}
	if len(p.open) > 0 {
		return nil, errors.New("the pattern has a [ without its ]")
	}
	return p.steps, p.steps.checkSize()
}

func (p pattern) checkSize() error {
	placeholders, branches := 0, false
	for i := range p {
		placeholders += len(p[i].names())
		branches = branches || p[i].repeats || !p[i].isWord()
	}
	if placeholders > maxPatternSteps || branches && len(p) > maxPatternSteps {
		return fmt.Errorf("the pattern has more than %d words or placeholders", maxPatternSteps)
	}
	return nil
}

func (p *patternParser) readStep() error {
	switch p.rest[0] {
	case '[':
		p.rest, p.open, p.steps = p.rest[1:], append(p.open, len(p.steps)), append(p.steps, step{})
	case ']':
		if len(p.open) == 0 {
			return errors.New("the pattern has a ] without its [")
		}
		start := p.open[len(p.open)-1]
		p.rest, p.open, p.steps[start].skipTo = p.rest[1:], p.open[:len(p.open)-1], len(p.steps)
		if start == len(p.steps)-1 || p.rest != "" && !startsWithAny(p.rest, patternBlanks+"]") {
			return errBracket
		}
	default:
		word, err := p.readWord()
		p.steps = append(p.steps, step{template: word})
		return err
	}
	return nil
}

var errBracket = errors.New("[ and ] must stand around whole words; quote one that is part of a word")

func (p *patternParser) readWord() (template, error) {
	var t template
	var text []byte
	var quote byte
	for p.rest != "" && (quote != 0 || !startsWithAny(p.rest, patternBlanks+"]")) {
		length := 1
		switch c := p.rest[0]; {
		case quote != 0 && c == quote:
			quote = 0
		case quote == '\'':
			text = append(text, c)
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		case c == '\\' && len(p.rest) > 1 && (quote == 0 || startsWithAny(p.rest[1:], `"\{}`)):
			text, length = append(text, p.rest[1]), 2
		case quote == 0 && c == '[':
			return t, errBracket
		case c == '{' || c == '}' || strings.HasPrefix(p.rest, "${"):
			groups := leadingPlaceholder.FindStringSubmatch(p.rest)
			if groups == nil {
				return t, errors.New("a placeholder is {name} or {name...}; put any other brace in single quotes")
			}
			t.addText(string(text))
			t.parts, t.repeats = append(t.parts, part{groups[1], true}), t.repeats || groups[2] != ""
			text, length = text[:0], len(groups[0])
		default:
			text = append(text, c)
		}
		p.rest = p.rest[length:]
	}
	t.addText(string(text))
	switch {
	case quote != 0:
		return t, errors.New("the pattern has a quote that does not end")
	case t.repeats && len(t.parts) > 1:
		return t, errors.New("{name...} must be a whole word")
	case t.parts == nil:
		return literalTemplate(""), nil
	}
	return t, nil
}

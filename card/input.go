package card

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/launch"
)

// Input is an argument, a variable or a header, as server.json has it. Without a Value
// it is one that a user gives. It holds nothing that is, or looks like, a secret.
type Input struct {
	// Type is set for an argument: [Named] or [Positional].
	Type        string   `json:"type,omitempty"`
	Name        string   `json:"name,omitempty"`
	Description string   `json:"description,omitempty"`
	Value       string   `json:"value,omitempty"`
	ValueHint   string   `json:"valueHint,omitempty"`
	Default     string   `json:"default,omitempty"`
	Placeholder string   `json:"placeholder,omitempty"`
	Format      string   `json:"format,omitempty"`
	Choices     []string `json:"choices,omitempty"`
	IsRequired  bool     `json:"isRequired,omitzero"`
	IsSecret    bool     `json:"isSecret,omitzero"`
	IsRepeated  bool     `json:"isRepeated,omitzero"`
	// Variables fill each {name} in Value.
	Variables map[string]Input `json:"variables,omitempty"`
}

// The types of an argument.
const (
	Named      = "named"
	Positional = "positional"
)

// inputOf reads an input, whose name a fact or a map may hold. Only an argument has a kind.
func inputOf(kind, name string, v value) Input {
	in := Input{
		Type:        kind,
		Description: v.get("description").str(), Value: v.get("value").scalar(), ValueHint: v.get("valuehint").str(),
		Default: v.get("default").scalar(), Placeholder: v.get("placeholder").str(), Format: v.get("format").str(),
		IsRequired: v.get("isrequired", "required").isTrue(), IsRepeated: v.get("isrepeated").isTrue(),
	}
	for _, choice := range v.get("choices").items() {
		in.Choices = append(in.Choices, choice.scalar())
	}
	for _, variable := range v.get("variables").members() {
		if in.Variables == nil {
			in.Variables = map[string]Input{}
		}
		in.Variables[variable.key] = inputOf("", variable.key, variable.without("variables"))
	}
	stated := v.get("issecret", "secret")
	in.IsSecret = stated.isTrue()
	in.redact(name)
	if !stated.exists() && in.Value == "" && in.Default == "" && kind == "" && launch.NamesCredential(name) {
		in.IsSecret = true
	}
	return in
}

// redact leaves it to a user to give a value that is a secret, or that a host would fill
// in from its own variables.
func (in *Input) redact(name string) {
	asOption := func(text string) launch.Command {
		return launch.Command{"program", "--" + strings.TrimLeft(name, "-"), text}
	}
	unsafe := func(text string) bool { return text != "" && !isRedacted(asOption(text)) }
	in.IsSecret = in.IsSecret || launch.HasSecret(asOption(in.Value)) || launch.HasSecret(asOption(in.Default))
	if unsafe(in.Value) || in.IsSecret && in.Value != "" && in.Variables == nil {
		in.Value, in.Variables, in.IsRequired = "", nil, true
		if in.Type == Named {
			in.ValueHint = cmp.Or(in.ValueHint, strings.TrimLeft(name, "-")) // it has not become a flag
		}
	}
	if in.IsSecret || unsafe(in.Default) || slices.ContainsFunc(in.Choices, unsafe) {
		in.Default, in.Choices = "", nil
	}
	if unsafe(in.Placeholder) {
		in.Placeholder = ""
	}
}

// isRedacted reports whether a command has neither a secret nor a host's variable.
func isRedacted(command launch.Command) bool { return slices.Equal(launch.Redact(command), command) }

// scalar returns the text of a string, a number or a boolean.
func (v value) scalar() string {
	if v.isTrue() || v.isFalse() {
		return string(v.canonical())
	}
	return v.text
}

// IsFlag reports whether the input is a named argument with no sign that it takes a value.
func (in Input) IsFlag() bool {
	return in.Type == Named && in.Value+in.ValueHint+in.Default+in.Placeholder == "" && in.Choices == nil && !in.IsSecret &&
		(in.Format == "" || in.Format == "boolean")
}

// IsOptional reports whether an argument may be left out. One that the publisher fixed,
// or gave a default, may be what keeps the server within bounds, so it may not.
func (in Input) IsOptional() bool { return in.Value+in.Default == "" && !in.IsFlag() && !in.IsRequired }

// shownValue returns Value with a placeholder for each variable. It is false if other
// text in it would be taken for a placeholder.
func (in Input) shownValue() (string, bool) {
	var shown, blank []string
	for _, name := range slices.Sorted(maps.Keys(in.Variables)) {
		fixed, filled := in.Variables[name].Value, launch.Placeholder(name)
		if fixed != "" {
			filled = fixed
		}
		shown, blank = append(shown, "{"+name+"}", filled), append(blank, "{"+name+"}", fixed)
	}
	strays, _ := launch.PlaceholdersIn(strings.NewReplacer(blank...).Replace(in.Value))
	return strings.NewReplacer(shown...).Replace(in.Value), len(strays) == 0
}

// inputs returns the variables or the headers that a server asks for. Where its sources
// disagree about the value of one, that is left to a user, and agreed is false.
func (s Surface) inputs(place string) (all []Input, agreed bool) {
	agreed = true
	for forms := range s.Facts.Of(KindInput).subjects() {
		name, ok := strings.CutPrefix(forms[0].Key, place+":")
		if !ok || name == "" {
			continue
		}
		in := inputOf("", name, forms[0].parsed())
		for _, form := range forms[1:] {
			other := inputOf("", name, form.parsed())
			if other.Value != in.Value || other.Default != in.Default || !reflect.DeepEqual(other.Variables, in.Variables) {
				agreed, in = false, Input{Description: in.Description, IsSecret: in.IsSecret, IsRequired: in.IsRequired}
			}
			in.IsSecret, in.IsRequired = in.IsSecret || other.IsSecret, in.IsRequired || other.IsRequired
		}
		in.Name = name
		all = append(all, in)
	}
	return all, agreed
}

// Headers returns those that the server's endpoints ask for.
func (s Surface) Headers() []Input {
	headers, _ := s.inputs("header")
	return headers
}

// HeadersByName returns the headers among the keys of some inputs. With only a name to
// go by, each counts as secret.
func HeadersByName(keys []string) (headers []Input) {
	for _, key := range keys {
		if name, ok := strings.CutPrefix(key, "header:"); ok && name != "" {
			headers = append(headers, Input{Name: name, IsSecret: true})
		}
	}
	return headers
}

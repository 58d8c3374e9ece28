package card

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Observation is what a live server said about itself, in its own JSON. Typed
// copies would drop the fields that we do not know and round large numbers.
type Observation struct {
	// Endpoint and Transport are empty for a server on stdio.
	Endpoint, Transport string
	// Greeting is the result of initialize or server/discover.
	Greeting jsontext.Value
	// Lists holds what the server gave of each of [Lists].
	Lists map[Kind]List
	// Anonymous means that the server listed its tools without any credential.
	Anonymous bool
	// Challenge is set when the server asked for sign-in.
	Challenge *Challenge
}

// Tools returns the list of tools.
func (o Observation) Tools() List { return o.Lists[KindTool] }

// Whole reports whether every list was read to its end.
func (o Observation) Whole() bool {
	return !slices.ContainsFunc(Lists, func(spec ListSpec) bool { return !o.Lists[spec.Kind].Whole })
}

// List is the items from the pages of one list.
type List struct {
	Items []jsontext.Value `json:"items,omitempty"`
	// Whole means that the last page was reached.
	Whole bool `json:"whole,omitzero"`
}

// Challenge is the WWW-Authenticate header of a 401 answer.
type Challenge struct {
	// Scheme is in lower case, or empty if there was no header.
	Scheme           string `json:"scheme,omitempty"`
	Scope            string `json:"scope,omitempty"`
	ResourceMetadata string `json:"resource_metadata,omitempty"`
}

// Keep fills the lists that broke off with what an earlier observation had, so that
// half a list removes nothing. It reports whether it kept anything, even that a list
// was empty; the observation is then only as fresh as the earlier one. Call it after
// a probe that failed; one that was asked to sign in has not.
func (o *Observation) Keep(earlier Observation) (kept bool) {
	lists := map[Kind]List{}
	for _, spec := range Lists {
		list := o.Lists[spec.Kind]
		if list.keep(earlier.Lists[spec.Kind]) {
			kept = true
			if spec.Kind == KindTool {
				o.Anonymous = earlier.Anonymous
			}
		}
		lists[spec.Kind] = list
	}
	o.Lists = lists
	return kept
}

func (l *List) keep(earlier List) bool {
	if l.Whole || !earlier.Whole && len(earlier.Items) == 0 {
		return false
	}
	all := slices.Concat(earlier.Items, l.Items)
	slices.SortFunc(all, func(a, b jsontext.Value) int { return bytes.Compare(a, b) })
	l.Items = slices.CompactFunc(all, func(a, b jsontext.Value) bool { return bytes.Equal(a, b) })
	l.Whole = earlier.Whole
	return true
}

// verbatim lets a server's JSON through with its escapes and its faults, which
// are for [ReadObservation] to judge.
var verbatim = json.JoinOptions(jsontext.PreserveRawStrings(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Marshal returns the observation as the document that is stored. It changes
// nothing in the server's JSON but white space.
func (o Observation) Marshal() ([]byte, error) {
	var out bytes.Buffer
	e := jsontext.NewEncoder(&out, verbatim)
	err := cmp.Or(
		e.WriteToken(jsontext.BeginObject),
		writeMember(e, "endpoint", o.Endpoint, o.Endpoint != ""),
		writeMember(e, "transport", o.Transport, o.Transport != ""),
		writeMember(e, "greeting", o.Greeting, len(o.Greeting) > 0),
	)
	for _, spec := range Lists {
		list := o.Lists[spec.Kind]
		err = cmp.Or(err, writeMember(e, spec.Member, list, list.Whole || list.Items != nil))
	}
	err = cmp.Or(err,
		writeMember(e, "anonymous", o.Anonymous, o.Anonymous),
		writeMember(e, "challenge", o.Challenge, o.Challenge != nil),
		e.WriteToken(jsontext.EndObject),
	)
	return out.Bytes(), err
}

func writeMember[T any](e *jsontext.Encoder, name string, value T, present bool) error {
	if !present {
		return nil
	}
	return cmp.Or(e.WriteToken(jsontext.String(name)), json.MarshalEncode(e, value))
}

// MarshalJSON implements [json.Marshaler].
func (o Observation) MarshalJSON() ([]byte, error) { return o.Marshal() }

// UnmarshalJSON reads what [Observation.Marshal] wrote.
func (o *Observation) UnmarshalJSON(data []byte) error {
	var members map[string]jsontext.Value
	*o = Observation{Lists: map[Kind]List{}}
	err := json.Unmarshal(data, &members, verbatim)
	err = cmp.Or(err,
		readMember(members["endpoint"], &o.Endpoint),
		readMember(members["transport"], &o.Transport),
		readMember(members["greeting"], &o.Greeting),
		readMember(members["anonymous"], &o.Anonymous),
		readMember(members["challenge"], &o.Challenge),
	)
	for _, spec := range Lists {
		var list List
		err = cmp.Or(err, readMember(members[spec.Member], &list))
		o.Lists[spec.Kind] = list
	}
	return err
}

func readMember[T any](member jsontext.Value, into *T) error {
	if member == nil {
		return nil
	}
	return json.Unmarshal(member, into, verbatim)
}

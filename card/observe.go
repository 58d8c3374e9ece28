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
	// Greeting is the result of initialize or server/discover in the first session.
	Greeting jsontext.Value
	// Sessions are all the ways in which the server was greeted and did not refuse.
	Sessions []Session
	// Lists holds what the server gave of each of [Lists], in any session.
	Lists map[Kind]List
	// Apps holds what [App] made of the server's MCP Apps.
	Apps List
	// Redirects are the other addresses to which the endpoint sent us on.
	Redirects []string
	// Anonymous means that the server listed its tools without any credential.
	Anonymous bool
	// Challenge is set when the server asked for sign-in.
	Challenge *Challenge
}

// Tools returns the list of tools.
func (o Observation) Tools() List { return o.Lists[KindTool] }

// Whole reports whether every list that a card can have was read to its end.
func (o Observation) Whole() bool {
	return !slices.ContainsFunc(CardLists, func(spec ListSpec) bool { return !o.Lists[spec.Kind].Whole })
}

// Session is one way of greeting a server. A server may show each another surface.
type Session struct {
	// Name is the same in every probe.
	Name string `json:"name"`
	// Greeting is nil if there was no answer, for a reason that may pass.
	Greeting jsontext.Value `json:"greeting,omitzero"`
}

// MaxEntries is the most entries that are read of a live list, twenty times the longest known.
const MaxEntries = 20_000

// List is the items from the pages of one list.
type List struct {
	Items []jsontext.Value `json:"items,omitempty"`
	// Whole means that no entry can be missing.
	Whole bool `json:"whole,omitzero"`
	// Repeats means that the last page was reached, but that the pages repeated an
	// entry, and so may have skipped another.
	Repeats bool `json:"repeats,omitzero"`
	// Unreadable means that the server gave an answer that is malformed or past a limit.
	Unreadable bool `json:"unreadable,omitzero"`
	// Longest is set by [Observation.Keep]: the most entries that one probe gave.
	Longest int `json:"longest,omitzero"`
}

func (l List) isZero() bool { return l.Items == nil && !l.Whole && !l.Repeats && !l.Unreadable }

// Challenge is the WWW-Authenticate header of a 401 answer.
type Challenge struct {
	// Scheme is in lower case, or empty if there was no header.
	Scheme           string `json:"scheme,omitempty"`
	Scope            string `json:"scope,omitempty"`
	ResourceMetadata string `json:"resource_metadata,omitempty"`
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
		writeMember(e, "sessions", o.Sessions, len(o.Sessions) > 0),
	)
	for _, spec := range Lists {
		list := o.Lists[spec.Kind]
		err = cmp.Or(err, writeMember(e, spec.Member, list, !list.isZero()))
	}
	err = cmp.Or(err,
		writeMember(e, "apps", o.Apps, !o.Apps.isZero()),
		writeMember(e, "redirects", o.Redirects, len(o.Redirects) > 0),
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
		readMember(members["sessions"], &o.Sessions),
		readMember(members["apps"], &o.Apps),
		readMember(members["redirects"], &o.Redirects),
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

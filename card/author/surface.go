package author

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
)

// surface is what stands under [SurfaceKey]. Its members have the names that the
// protocol gives them, which card.Read understands in any member of _meta.
type surface struct {
	Instructions jsontext.Value `json:"instructions,omitzero"`
	Capabilities members        `json:"capabilities,omitempty"`
	Auth         auth           `json:"auth,omitzero"`
	// Lists has a member for each of [card.CardLists].
	Lists jsontext.Value `json:",embed"` //nolint:staticcheck // it does not know this option
}

type auth struct {
	Schemes              []string `json:"schemes,omitempty"`
	Scopes               []string `json:"scopes,omitempty"`
	AuthorizationServers []string `json:"authorizationServers,omitempty"`
}

// IsZero leaves the member out where nothing is known of sign-in.
func (a auth) IsZero() bool { return len(a.Schemes)+len(a.Scopes)+len(a.AuthorizationServers) == 0 }

// members is a JSON object whose values are kept as they came.
type members map[string]jsontext.Value

// surfaceOf takes each fact's whole JSON, so that its fingerprint stays the
// observed one. Facts are sorted, so the server's order leaves no trace.
func surfaceOf(facts card.Facts, hello greeting) surface {
	s := surface{
		Capabilities: hello.capabilities(),
		Auth: auth{
			Schemes:              facts.Of(card.KindAuth).Keys(),
			Scopes:               facts.Of(card.KindScope).Keys(),
			AuthorizationServers: facts.Of(card.KindAuthorizationServer).Keys(),
		},
		Lists: listsOf(facts),
	}
	if instructions := facts.Of(card.KindInstructions); len(instructions) > 0 {
		s.Instructions = instructions[0].Value
	}
	return s
}

// listsOf returns an object of the lists that have items. It has the tools even if there
// are none, since no tools is not the same as unknown tools.
func listsOf(facts card.Facts) jsontext.Value {
	var lists []string
	for _, spec := range card.CardLists {
		var items []string
		for _, fact := range facts.Of(spec.Kind) {
			items = append(items, string(fact.Value))
		}
		if len(items) > 0 || spec.Kind == card.KindTool {
			lists = append(lists, `"`+spec.Field+`":[`+strings.Join(items, ",")+`]`)
		}
	}
	return jsontext.Value("{" + strings.Join(lists, ",") + "}")
}

// greeting is the part of initialize or server/discover that is in no fact.
type greeting struct {
	ProtocolVersion   string     `json:"protocolVersion"`
	SupportedVersions []string   `json:"supportedVersions"`
	Capabilities      members    `json:"capabilities"`
	Info              serverInfo `json:"serverInfo"`
	Meta              struct {
		Info serverInfo `json:"io.modelcontextprotocol/serverInfo"`
	} `json:"_meta"`
}

type serverInfo struct {
	Title string `json:"title"`
}

func readGreeting(text []byte) greeting {
	var hello greeting
	_ = json.Unmarshal(text, &hello) // whatever fact this misses, readBack reports
	return hello
}

func (g greeting) title() string { return cmp.Or(g.Info.Title, g.Meta.Info.Title) }

// versions returns the protocol versions that the server speaks, newest first.
func (g greeting) versions() []string {
	all := append([]string{g.ProtocolVersion}, g.SupportedVersions...)
	slices.SortFunc(all, func(a, b string) int { return cmp.Compare(b, a) })
	return slices.DeleteFunc(slices.Compact(all), func(version string) bool { return version == "" })
}

func (g greeting) newestVersion() string { return cmp.Or(g.versions()...) }

// capabilities returns the server's capabilities with their members in order.
func (g greeting) capabilities() members {
	all := members{}
	for name, value := range g.Capabilities {
		if slices.ContainsFunc(card.CardLists, func(spec card.ListSpec) bool { return spec.ByName() && spec.Capability == name }) {
			value = onlyFlags(value)
		}
		value = value.Clone()
		_ = value.Format(jsontext.ReorderRawObjects(true)) // it has parsed once already
		all[name] = value
	}
	return all
}

// onlyFlags drops the definitions that some servers put inside a capability. No
// host reads them there, but in a card they would count as further tools.
func onlyFlags(capability jsontext.Value) jsontext.Value {
	var flags members
	if json.Unmarshal(capability, &flags) != nil || flags == nil {
		return capability
	}
	for name, flag := range flags {
		var inner members
		switch kind := flag.Kind(); {
		case kind == 't' || kind == 'f':
		case kind == '{' && json.Unmarshal(flag, &inner) == nil && len(inner) == 0:
			flags[name] = jsontext.Value("true")
		default:
			delete(flags, name)
		}
	}
	text, _ := json.Marshal(flags) // its values have parsed once already
	return text
}

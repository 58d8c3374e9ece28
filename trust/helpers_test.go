package trust_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
)

const (
	org      = "acme"
	otherOrg = "globex"
	origin   = "https://acme.example"
	endpoint = origin + "/mcp"
)

var (
	now     = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)
	release = card.Signature{Status: card.Valid, SignedAt: now, Signer: card.Signer{Issuer: "https://ci.example", Subject: "release@acme.example"}}
)

// must unwraps the result of a set-up step that has no reason to fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// manifest is a card. Its zero value lists endpoint, with one scope and one tool.
type manifest struct {
	version            string
	url, scopes, tools string // the last two are separated by spaces
	// launch, a JSON member, replaces the endpoint.
	launch    string
	signature card.Signature
	// live are JSON members of an observation of the endpoint.
	live string
	// release is what an index says, if it has content.
	release card.Release
}

// commandManifest is the card of a local server.
func commandManifest(command launch.Command) manifest {
	return manifest{launch: fmt.Sprintf(`"command":%q,"args":%s`, command[0], must(json.Marshal(command[1:])))}
}

func (m manifest) server() card.Surface {
	var scopes, tools []string
	for scope := range strings.FieldsSeq(cmp.Or(m.scopes, "read")) {
		scopes = append(scopes, `"`+scope+`"`)
	}
	for tool := range strings.FieldsSeq(cmp.Or(m.tools, "search")) {
		tools = append(tools, `{"name":"`+tool+`","inputSchema":{"type":"object"}}`)
	}
	text := fmt.Sprintf(`{"name":"issues","version":%q,%s,"auth":{"type":"oauth2","scopes":[%s]},"tools":[%s]}`, cmp.Or(m.version, "1.0.0"),
		cmp.Or(m.launch, `"remotes":[{"type":"streamable-http","url":"`+cmp.Or(m.url, endpoint)+`"}]`), strings.Join(scopes, ","), strings.Join(tools, ","))
	const url = origin + "/.well-known/mcp.json"
	listings := must(card.Read(url, url, []byte(text))).Listings
	if m.signature.Status != "" {
		listings[0] = listings[0].WithSignature(m.signature)
	}
	if m.release.Content != nil {
		s := card.Merge(listings)[0]
		s.Facts = s.Facts.Of(card.KindCommand)
		if m.live != "" {
			s.Facts = card.Union(s.Facts, must(card.ReadObservation("", []byte("{"+m.live+"}"), card.Observed)).Facts)
		}
		return s.WithRelease(m.release)
	}
	if m.live != "" {
		listings = append(listings, must(card.ReadObservation("", []byte(`{"endpoint":"`+endpoint+`",`+m.live+`}`), card.Observed)))
	}
	return card.Merge(listings)[0]
}

// listing is a server of origin, with the content that a registry would store beside it.
type listing struct {
	trust.Server
	content, approved card.Surface
}

func list(position int, m manifest) *listing {
	l := &listing{Server: trust.Server{ID: fmt.Sprint("srv_", position), Position: int64(position), Origin: origin, SeenAt: now}}
	return l.becomes(m)
}

func (l *listing) becomes(m manifest) *listing {
	l.content = m.server()
	l.Number++
	l.State = trust.NewState(l.content, l.content.Summary(), nil)
	for _, e := range l.Endpoints {
		if e.Pattern().Within(must(card.ParseAddress(origin))) {
			l.Confirmed = append(l.Confirmed, e.Pattern().String())
		}
	}
	for i := range l.Baselines {
		l.Baselines[i].Compare(l.approved, l.content, &l.Server)
	}
	return l
}

func (l *listing) approve() *listing { return l.approveWith(trust.Terms{}) }

func (l *listing) approveWith(terms trust.Terms) *listing {
	approval := trust.Ruling{Org: org, ServerID: l.ID, Number: l.Number, Digest: l.Digest, Terms: terms}
	l.approved, l.Baselines = l.content, []trust.Baseline{{Ruling: approval, Coverage: trust.NewCoverage(l.content, nil, approval.Terms)}}
	return l
}

func (l *listing) with(edit func(*trust.Server)) *listing {
	edit(&l.Server)
	return l
}

func catalogOf(listings ...*listing) *trust.Catalog {
	c := new(trust.Catalog)
	for _, l := range listings {
		server := l.Server
		c.PutServer(&server)
	}
	return c
}

func byURL(url string) trust.Question         { return must(trust.ParseQuestion(url, "", "")) }
func byPackage(purl string) trust.Question    { return must(trust.ParseQuestion("", purl, "")) }
func byCommand(command string) trust.Question { return must(trust.ParseQuestion("", "", command)) }

// expect compares a decision with its verdict and reason codes, as in "review stale".
func expect(t *testing.T, d trust.Decision, want string) {
	t.Helper()
	words := []string{string(d.Verdict)}
	for _, reason := range d.Reasons {
		words = append(words, reason.Code)
	}
	if got := strings.Join(words, " "); got != want {
		t.Errorf("got %q, want %q: %v", got, want, d.Reasons)
	}
}

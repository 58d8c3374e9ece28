package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

var (
	verbs = strings.Fields("get list search create update delete read send query describe export sync")
	nouns = strings.Fields("issue file invoice page ticket order event user report message table build contact task dataset payment")
)

// sample is an invented server. All about it follows from its number.
type sample struct {
	number int
	name   string
	site   string
	tools  int
}

func sampleOf(number int) sample {
	random := rand.New(rand.NewPCG(uint64(number), 1))
	noun := nouns[random.IntN(len(nouns))]
	company := fmt.Sprintf("%s%x", nouns[random.IntN(len(nouns))], uint32(number)*2654435761)
	s := sample{number: number, name: "example." + company + "/" + noun + "-tools", site: "https://mcp." + company + ".example"}
	// A quarter show their tools only after sign-in. The rest have eight on average.
	if random.IntN(4) > 0 {
		s.tools = 1 + int(random.ExpFloat64()*7.5)
	}
	return s
}

// approved holds for nine servers in ten.
func (s sample) approved() bool { return s.number%10 != 0 }

func (s sample) endpoint() string { return s.site + "/mcp" }

func (s sample) card() []byte {
	out := fmt.Appendf(nil, `{"name":%q,"version":"1.%d.0","description":"Lets an assistant find, read and change the records of workspace %d.",`+
		`"remotes":[{"type":"streamable-http","url":%q}],"authentication":{"required":true,"schemes":["oauth2"],"scopes":["records:read"]}`,
		s.name, s.number%20, s.number, s.endpoint())
	separator := `,"tools":[`
	for i := range s.tools {
		verb, noun := verbs[(s.number+i)%len(verbs)], nouns[(s.number/7+i/3)%len(nouns)]
		out = fmt.Appendf(out, `%s{"name":"%s_%s_%d","description":"Use this to %[2]s one %[3]s in workspace %[5]d. It returns the result as text.",`+
			`"inputSchema":{"type":"object","properties":{"id":{"type":"string"},"limit":{"type":"integer"}},"required":["id"]},`+
			`"annotations":{"readOnlyHint":%[6]t}}`, separator, verb, noun, s.number%97+i, s.number, i%3 > 0)
		separator = ","
	}
	if s.tools > 0 {
		out = append(out, ']')
	}
	return append(out, '}')
}

// pick returns a seeded choice among the servers.
func (b *bench) pick(count int, keep func(sample) bool) (picked []sample) {
	random := rand.New(rand.NewPCG(2, 2))
	for len(picked) < count {
		if s := sampleOf(random.IntN(b.size)); keep(s) {
			picked = append(picked, s)
		}
	}
	return picked
}

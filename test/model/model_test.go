// Package model_test runs random histories against a real registry. After each step, all
// that tells hosts what they may use must agree with a small model.
//
// To explore, or to repeat a failure:
//
//	go test ./test/model -seed 100 -seeds 300 -steps 60
package model_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/test/testkit/pgtest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first history")
	seeds     = flag.Uint64("seeds", 5, "how many histories to run")
	steps     = flag.Int("steps", 50, "how many steps each takes")
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// The model gives the exact verdict, so a needless alarm fails like a wrong allow.
func TestEveryAnswerAgreesWithTheModel(t *testing.T) {
	for n := range *seeds {
		seed := *firstSeed + n
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			tr := newTrial(t, seed)
			for len(tr.story) < *steps && !t.Failed() {
				before := len(tr.story)
				tr.step()
				if len(tr.story) > before {
					tr.check()
				}
			}
		})
	}
}

// trial is one history, in a registry and in the model.
type trial struct {
	*world
	t        *testing.T
	random   *rand.Rand
	registry *registrytest.Registry
	sites    []*site
	tenants  map[string]*tenant
	archive  *archive
	// revocationIDs has the registry's id for each in force, and issued every id that it gave.
	revocationIDs map[revocation]string
	issued        map[string]bool
	// known has, by organisation, every address that it was ever entitled to see.
	known map[string]map[string]bool
	// story has a line for each step, in which aliases stand for ports and ids.
	story, aliases []string
}

func newTrial(t *testing.T, seed uint64) *trial {
	tr := &trial{
		world: &world{policies: map[string]policy{}, carried: map[revocation]reach{}, borrowed: map[revocation]map[string][]string{}},
		t:     t, random: rand.New(rand.NewPCG(seed, 0)), //nolint:gosec // it must repeat
		registry: registrytest.Start(t), tenants: map[string]*tenant{}, revocationIDs: map[revocation]string{},
		issued: map[string]bool{}, known: map[string]map[string]bool{everyone: {}},
	}
	for _, org := range orgs {
		tr.known[org], tr.tenants[org] = map[string]bool{}, tr.newTenant(org)
	}
	for range 2 + tr.random.IntN(2) {
		tr.sites = append(tr.sites, tr.newSite())
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("-seed %d -seeds 1 -steps %d:\n%s", seed, len(tr.story), tr.readable(strings.Join(tr.story, "\n")))
		}
	})
	return tr
}

func (tr *trial) tell(format string, args ...any) {
	tr.story = append(tr.story, fmt.Sprintf(format, args...))
}

func (tr *trial) readable(text string) string {
	return strings.NewReplacer(tr.aliases...).Replace(text)
}

func (tr *trial) errorf(format string, args ...any) {
	tr.t.Helper()
	tr.t.Error(tr.readable(fmt.Sprintf(format, args...)))
}

func (tr *trial) must(err error) {
	tr.t.Helper()
	if err != nil {
		tr.t.Fatal(err)
	}
}

func (tr *trial) oneIn(n int) bool { return tr.random.IntN(n) == 0 }

// pick returns one of the choices, or the zero value if there is none.
func pick[T any](tr *trial, choices ...T) (chosen T) {
	if len(choices) == 0 {
		return chosen
	}
	return choices[tr.random.IntN(len(choices))]
}

// client returns an organisation's admin or, for everyone, the operator.
func (tr *trial) client(org string) registrytest.Client {
	if org == everyone {
		return tr.registry.Client
	}
	return tr.holding(tr.tenants[org].token, org)
}

func (tr *trial) holding(token, org string) registrytest.Client {
	client := tr.registry.Client
	client.Token, client.Org = token, org
	return client
}

func who(org string) string { return cmp.Or(org, "the operator") }

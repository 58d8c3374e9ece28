package guard_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

// junkLists are 2 MB long, and have entries that cost a careless reader far more than their bytes.
var junkLists = map[string]string{
	"numbers":              strings.Repeat("0,", 1<<20) + "0",
	"objects":              strings.Repeat("{},", 2<<20/3) + "{}",
	"numbers in one entry": `{"name":"a","x":[` + strings.Repeat("0,", 1<<20) + "0]}",
}

// answerList sends a prepared answer, so that only the guard allocates much.
func answerList(host, server peer, answer []byte) {
	host.send(`"id":1,"method":"tools/list"`)
	server.expect("tools/list")
	_, err := server.out.Write(answer)
	check(host.t, err)
	host.expect(`"id":1`)
}

func listAnswer(entries string) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"result":{"tools":[%s]}}`+"\n", entries)
}

// It is not parallel, since it counts all that the process allocates.
func TestAListCostsAtMostTenTimesItsSize(t *testing.T) {
	_, _, host, server := play(t)
	for name, entries := range junkLists {
		var before, after runtime.MemStats
		answer := listAnswer(entries)
		runtime.ReadMemStats(&before)
		answerList(host, server, answer)
		runtime.ReadMemStats(&after)
		if got := after.TotalAlloc - before.TotalAlloc; got > 10*uint64(len(answer)) {
			t.Errorf("a list of %s took %d MB", name, got>>20)
		}
	}
}

func BenchmarkJunkList(b *testing.B) {
	_, _, host, server := play(b)
	for name, entries := range junkLists {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for answer := listAnswer(entries); b.Loop(); {
				answerList(host, server, answer)
			}
		})
	}
}

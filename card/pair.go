package card

import (
	"github.com/carded-mcp/carded/launch"
)

// Pair works out which servers of one origin are the same before and after a
// change. It returns, for each server in after, its index in before or -1. A
// server stays itself through a rename (same address) or a move (same name).
// Where several could match, the earliest in before wins.
func Pair(before, after []Summary) []int {
	pairs := make([]int, len(after))
	for i := range pairs {
		pairs[i] = -1
	}
	taken := make([]bool, len(before))
	for _, identifiers := range []func(Summary) []string{endpointKeys, nameKey, launchKeys} {
		known := map[string][]int{}
		for i, server := range before {
			for _, id := range identifiers(server) {
				known[id] = append(known[id], i)
			}
		}
		for i, server := range after {
			for _, id := range identifiers(server) {
				for _, candidate := range known[id] {
					if pairs[i] < 0 && !taken[candidate] {
						pairs[i], taken[candidate] = candidate, true
					}
				}
			}
		}
	}
	// A site's only server has no address to keep it by if it runs locally.
	if len(before) == 1 && len(after) == 1 && len(before[0].Endpoints)+len(after[0].Endpoints) == 0 {
		pairs[0] = 0
	}
	return pairs
}

func endpointKeys(s Summary) []string {
	keys := make([]string, len(s.Endpoints))
	for i, endpoint := range s.Endpoints {
		keys[i] = endpoint.Key()
	}
	return keys
}

func nameKey(s Summary) []string { return []string{s.Name} }

func launchKeys(s Summary) []string {
	keys := append([]string{}, s.Commands...)
	for _, purl := range s.Packages {
		keys = append(keys, packageID(purl))
	}
	return keys
}

// packageID drops the version from the key of a package fact.
func packageID(key string) string {
	if pkg, err := launch.ParsePackage(key); err == nil {
		return pkg.ID
	}
	return key
}

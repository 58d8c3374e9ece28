package card

// Weights gives the effect and the gravity of every rule, so that tests can hold
// the rules against their cases and the manual.
func Weights() map[Rule]string {
	weights := map[Rule]string{}
	for rule, row := range rules {
		weights[rule] = string(row.effect) + " " + row.gravity.String()
	}
	return weights
}

// Canonical returns the canonical form of strict JSON.
func Canonical(text string) (string, bool) {
	v, problem := parse([]byte(text))
	return string(v.canonical()), problem == nil
}

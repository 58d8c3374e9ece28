package card

// Effects lets tests hold the rules against their cases and the manual.
var Effects = effects

// Canonical returns the canonical form of strict JSON.
func Canonical(text string) (string, bool) {
	v, problem := parse([]byte(text))
	return string(v.canonical()), problem == nil
}

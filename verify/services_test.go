package verify

import "testing"

// The check is called directly, so that a mistake in it cannot dial anyone.
func TestCheckConfidential(t *testing.T) {
	for url, want := range map[string]bool{
		"https://fulcio.example":        true,
		"http://127.0.0.1:5555":         true,
		"http://[::1]:5555":             true,
		"http://localhost:5555":         true,
		"http://fulcio.example":         false,
		"http://localhost.acme.example": false,
		"http://192.0.2.1":              false,
		"file://localhost/page":         false,
		"":                              false,
	} {
		if err := checkConfidential(url); (err == nil) != want {
			t.Errorf("%q: got %v, want accepted = %t", url, err, want)
		}
	}
}

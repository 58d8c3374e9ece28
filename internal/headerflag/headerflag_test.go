package headerflag_test

import (
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/internal/headerflag"
)

func TestHeadersFromBothFlags(t *testing.T) {
	t.Setenv("KEY", " from the environment\n")
	header, err := headerflag.Parse([]string{" x-key : a:b ", "X-Empty:"})
	if err == nil {
		err = headerflag.AddFromEnvironment(header, []string{"X-Key=KEY"})
	}
	if want := (http.Header{"X-Key": {"a:b", "from the environment"}, "X-Empty": {""}}); err != nil || !reflect.DeepEqual(header, want) {
		t.Errorf("got %v, %v", header, err)
	}
}

func TestNoRefusalRepeatsASecret(t *testing.T) {
	t.Setenv("TWO_LINES", "s3cret\r\nX-More: 1")
	for _, line := range []string{"s3cret", ": s3cret", "Bearer s3cret: x", "X-Key: s3cret\r\nX-More: 1"} {
		if _, err := headerflag.Parse([]string{line}); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("--header %q: got %v", line, err)
		}
	}
	for _, pair := range []string{"s3cret", "X-Key=s3cret", "Bearer s3cret=HOME", "X-Key=TWO_LINES"} {
		if err := headerflag.AddFromEnvironment(http.Header{}, []string{pair}); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("--header-env %q: got %v", pair, err)
		}
	}
}

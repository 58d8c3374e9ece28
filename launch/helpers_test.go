package launch_test

import (
	"reflect"
	"testing"

	"github.com/carded-mcp/carded/launch"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

func command(line string) launch.Command { return must(launch.ParseCommand(line)) }

func read(line string) *launch.Launch { return new(launch.Read(command(line))) }

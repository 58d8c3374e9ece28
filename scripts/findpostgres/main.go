// Findpostgres prints the folder of the PostgreSQL programs that carded would
// use, so that scripts need no idea of their own of what counts as installed.
//
// If there is none it prints only the reason, to standard error, and still
// succeeds: under "go run", that is how a caller tells it from a failed build.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/carded-mcp/carded/store/embedded"
)

func main() {
	dir, err := embedded.FindPrograms(context.Background())
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return
	}
	fmt.Println(dir)
}

package host_test

import (
	"context"
	"fmt"

	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/trust"
)

func ExampleClient_Decide() {
	registry := startFixedRegistry(2)
	defer registry.Close()

	client := host.NewClient(host.Config{URL: registry.URL, Token: "a host's token"})
	decision, err := client.Decide(context.Background(), host.Remote("https://mcp1.example.com/mcp"))
	if err != nil {
		fmt.Println(err) // the decision is then Deny
	}
	fmt.Println(decision.Verdict, decision.AllowedTools.Names("search"), decision.AllowedTools.Names("delete"))
	// Output: allow true false
}

func ExampleOpenMirror() {
	registry := startFixedRegistry(2)
	defer registry.Close()

	mirror, err := host.OpenMirror(context.Background(), host.Config{URL: registry.URL, Token: "a host's token"})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer mirror.Close()

	for _, locator := range []trust.Locator{
		host.Remote("https://mcp1.example.com/mcp"),
		host.Remote("https://mcp0.example.com/mcp"),
		host.Command("npx", "-y", "unheard-of@1.0.0"),
	} {
		decision := mirror.Decide(locator)
		fmt.Println(decision.Verdict, decision.Reasons[0].Code)
	}
	// Output:
	// allow approved
	// deny revoked
	// deny unknown
}

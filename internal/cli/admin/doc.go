// Package admin has the commands that manage servers, revocations, the policy, tokens and
// webhooks. Those that review servers are in package reviewer.
package admin

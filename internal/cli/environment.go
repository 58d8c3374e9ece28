package cli

import (
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// sharedFlags mean the same to every command, so each has one variable.
var sharedFlags = []string{"help", "url", "token", "org", "json"}

// scopedEnvars puts the command's name into the variables of a command that is
// tagged scoped. CARDED_YES, set for sign, must not approve servers unseen, nor
// a filter of the log narrow a revocation. The option must come before
// [kong.DefaultEnvars], which names the flags that are left.
func scopedEnvars(prefix string) kong.Option {
	var scope func(node *kong.Node, prefix string, scoped bool)
	scope = func(node *kong.Node, prefix string, scoped bool) {
		for _, flag := range node.Flags {
			if scoped && len(flag.Envs) == 0 && !slices.Contains(sharedFlags, flag.Name) {
				flag.Envs = []string{strings.ToUpper(strings.ReplaceAll(prefix+"_"+flag.Name, "-", "_"))}
				flag.Tag.Envs = flag.Envs
			}
		}
		for _, child := range node.Children {
			scope(child, prefix+"_"+child.Name, scoped || child.Tag.Has("scoped"))
		}
	}
	return kong.PostBuild(func(k *kong.Kong) error {
		scope(k.Model.Node, prefix, false)
		return nil
	})
}

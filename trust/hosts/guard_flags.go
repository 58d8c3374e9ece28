package hosts

import (
	"errors"
	"slices"
	"strings"
)

// guardFlags are those of `carded guard` that an entry may have, by what they take.
var (
	guardSwitches  = []string{"--monitor", "--no-keyring", "--json"}
	guardListFlags = []string{"--registry-key", "--header-env", "--optional-header-env"}
	guardFlags     = []string{
		"--url", "--token", "--org", "--header", "--bearer-env", "--client-id", "--client-secret", "--client-issuer",
		"--client-metadata-url", "--callback-port", "--redirect-uri", "--scopes",
	}
)

// GuardFlagTakesValue reports whether the word after a flag of the guard's is its value.
func GuardFlagTakesValue(flag string) bool {
	return slices.Contains(guardFlags, flag) || slices.Contains(guardListFlags, flag)
}

// GuardVariable returns the variable that does what a flag of the guard's does.
func GuardVariable(flag string) string {
	prefix := "CARDED_GUARD"
	if slices.Contains([]string{"--url", "--token", "--org", "--json", "--registry-key"}, flag) {
		prefix = "CARDED"
	}
	return prefix + strings.ToUpper(strings.ReplaceAll(strings.TrimPrefix(flag, "-"), "-", "_"))
}

// ReadGuardArgs returns the target in the arguments that follow `carded guard`, if they
// have one, and the variables that do what their flags do. Its errors repeat no argument.
func ReadGuardArgs(args []string) (t Target, settings []Variable, err error) {
	if dashes := slices.Index(args, "--"); dashes >= 0 {
		args, t.Command = args[:dashes], args[dashes+1:]
	}
	for i := 0; i < len(args); i++ {
		flag, value, joined := strings.Cut(args[i], "=")
		switch {
		case !strings.HasPrefix(flag, "-") && t.Endpoint.URL == "" && len(t.Command) == 0:
			t.Endpoint.URL = args[i]
			continue
		case joined && (GuardFlagTakesValue(flag) || slices.Contains(guardSwitches, flag)):
		case slices.Contains(guardSwitches, flag):
			value = "true"
		case GuardFlagTakesValue(flag) && i+1 < len(args):
			i++
			value = args[i]
		default:
			return Target{}, nil, errors.New("the guard would not take its arguments")
		}
		name := GuardVariable(flag)
		switch earlier := slices.IndexFunc(settings, func(v Variable) bool { return v.Name == name }); {
		case flag == "--header":
			t.Headers = append(t.Headers, value)
		case earlier < 0:
			settings = append(settings, Variable{name, value})
		case slices.Contains(guardListFlags, flag):
			settings[earlier].Value += "," + value
		default:
			settings[earlier].Value = value
		}
	}
	return t, settings, nil
}

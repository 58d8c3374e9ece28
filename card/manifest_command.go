package card

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/package-url/packageurl-go"

	"github.com/carded-mcp/carded/launch"
)

// indexOptions give each launcher another registry.
var indexOptions = map[string]string{RegistryNPM: "--registry", RegistryPyPI: "--index-url"}

// usualCommand returns the package, and the command that runs it without settings.
func (m Manifest) usualCommand() (launch.Package, launch.Command, bool) {
	kind := m.RegistryType
	if kind == RegistryOCI {
		kind = packageurl.TypeDocker
	}
	pkg, named := launch.PackageFromSpec(kind, m.Identifier)
	pkg.Version = cmp.Or(pkg.Version, m.Version)
	command, runs := launch.CommandFor(pkg)
	return pkg, command, named && runs
}

// Command returns what a host makes of the manifest, with a placeholder for each input.
// exact is false unless that is known to run the package with just these arguments. The
// words are then good only for finding secrets and revoked packages in.
func (m Manifest) Command() (command launch.Command, exact bool) {
	pkg, usual, runs := m.usualCommand()
	if !runs {
		usual = launch.Command{m.RegistryType, m.Identifier}
	}
	options, optionsExact := wordsOf(m.RuntimeArguments)
	args, argsExact := wordsOf(m.PackageArguments)
	if m.RegistryBaseURL != "" {
		options = append(options, indexOptions[m.RegistryType], m.RegistryBaseURL)
	}
	if m.RegistryType == RegistryOCI {
		for _, variable := range m.EnvironmentVariables {
			options = append(options, "-e", variable.Name)
		}
	}
	last := len(usual) - 1
	command = slices.Concat(usual[:last], options, usual[last:], args)
	read := launch.Read(command)
	return command, runs && optionsExact && argsExact && read.Kind == launch.KindPackage && read.Package == pkg && slices.Equal(read.Args, args)
}

func wordsOf(arguments []Input) (words []string, exact bool) {
	exact = true
	for _, argument := range arguments {
		if argument.Type == Named {
			words = append(words, argument.Name)
		}
		switch placeholder := launch.Placeholder(cmp.Or(argument.ValueHint, argument.Name)); {
		case argument.Value != "":
			word, ok := argument.shownValue()
			words, exact = append(words, word), exact && ok
		case argument.IsFlag():
		case argument.IsRepeated && argument.Type == Positional:
			words = append(words, strings.TrimSuffix(placeholder, "}")+"...}")
		default:
			words = append(words, placeholder)
		}
	}
	return words, exact
}

// pattern stands for the package's arguments. It is empty unless some are optional,
// since the command says the rest.
func (m Manifest) pattern() string {
	if !slices.ContainsFunc(m.PackageArguments, Input.IsOptional) {
		return ""
	}
	parts := make([]string, len(m.PackageArguments))
	for i, argument := range m.PackageArguments {
		words, _ := wordsOf([]Input{argument})
		parts[i] = launch.PatternOf(words)
		if argument.IsOptional() {
			parts[i] = "[" + parts[i] + "]"
		}
	}
	return strings.Join(parts, " ")
}

// choices returns those of the package's arguments, by placeholder. Arguments that share a
// placeholder share their choices, and have none if one of them takes every value.
func (m Manifest) choices() map[string][]string {
	all, free := map[string][]string{}, map[string]bool{}
	note := func(word string, choices []string) {
		names, _ := launch.PlaceholdersIn(word)
		for _, name := range names {
			all[name], free[name] = append(all[name], choices...), free[name] || len(choices) == 0
		}
	}
	for _, argument := range m.PackageArguments {
		if words, _ := wordsOf([]Input{argument}); argument.Value == "" {
			note(words[len(words)-1], argument.Choices)
		}
		for name, variable := range argument.Variables {
			note(launch.Placeholder(name), variable.Choices)
		}
	}
	maps.DeleteFunc(all, func(name string, _ []string) bool { return free[name] })
	if len(all) == 0 {
		return nil
	}
	return all
}

// mayBeServed reports whether the manifest's command and address have neither a secret
// nor a host's variable. Its inputs are redacted, but a secret can span two of them.
func (m Manifest) mayBeServed() bool {
	command, _ := m.Command()
	return isRedacted(append(command, m.Transport.URL))
}

// WithCommand returns the manifest with the package, options and arguments of a shown
// command in place of its own. It is false if a manifest cannot say all of that command.
func (m Manifest) WithCommand(command launch.Command) (Manifest, bool) {
	read := launch.Read(command)
	options, spelt := read.UsualOptions()
	located, named := ManifestFor(read.Package)
	if !spelt || !named || slices.Contains(read.Args, "") { // to server.json an empty value is none
		return Manifest{}, false
	}
	m.RegistryType, m.Identifier, m.Version, m.RegistryBaseURL = located.RegistryType, located.Identifier, located.Version, ""
	m.RuntimeArguments, m.PackageArguments = positionals(options), positionals(read.Args)
	_, exact := m.Command()
	return m, exact && m.mayBeServed()
}

// positionals makes an argument of each word, and asks a user for each placeholder.
func positionals(words []string) (all []Input) {
	asking := func(name string) Input {
		return Input{Description: name, IsRequired: true, IsSecret: launch.NamesCredential(name)}
	}
	for _, word := range words {
		argument := Input{Value: word}
		switch names, repeats := launch.PlaceholdersIn(word); {
		case repeats:
			argument = asking(names[0])
			argument.ValueHint, argument.IsRepeated = names[0], true
		case len(names) > 0:
			argument.Variables = map[string]Input{}
			for _, name := range names {
				argument.Variables[name] = asking(name)
			}
		}
		argument.Type = Positional
		all = append(all, argument)
	}
	return all
}

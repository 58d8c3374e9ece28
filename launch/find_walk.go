package launch

import "strings"

// walk follows one launcher's words, where not all of them are understood.
type walk struct {
	*launcher
	// verbAt counts the words of the verb that were seen.
	verbAt int
	// pending is the option whose value is the next word.
	pending *flag
	// unsure means that the next word may be the value of an unknown option.
	unsure bool
	// named means that an option named the package, so that the operand is a program.
	named bool
	// endless means that no word is surely the last package.
	endless bool
	// variable means that a package is named by a variable.
	variable bool
	done     bool
}

// begin starts a walk. There is one for each launcher at most, which keeps the
// work linear: if its name comes again, the one walk takes all that follows.
func (f *finder) begin(walks []walk, use *launcher, endless bool) []walk {
	fresh := walk{launcher: use, endless: endless || use.ecosystem == smitheryServers}
	fresh.noteVerb(f)
	for i, w := range walks {
		switch {
		case w.launcher != use:
			continue
		case w.done:
			fresh.variable = w.variable
			walks[i] = fresh
		default:
			walks[i].endless = true
		}
		return walks
	}
	return append(walks, fresh)
}

func (w *walk) pastVerb() bool { return w.verbAt == len(w.verb) }

// noteVerb counts a launcher even if its package is not recognised. Other
// downloaders have uses that download nothing.
func (w *walk) noteVerb(f *finder) {
	f.launcher = f.launcher || w.pastVerb() && w.operands == firstOperand && w.read != nil
}

func (w *walk) step(f *finder, word string) {
	if w.done {
		return
	}
	pending, unsure := w.pending, w.unsure
	w.pending, w.unsure = nil, false
	if f.launcherWords != nil && (pending == nil || pending.role != roleEnv || ChangesCode(variableName(word))) {
		*f.launcherWords = append(*f.launcherWords, word)
	}
	switch {
	case word == "--":
	case isOption(word):
		w.option(f, word)
	case pending != nil:
		w.value(f, pending, word)
	case !w.pastVerb() && word == w.verb[w.verbAt]:
		w.verbAt++
		w.noteVerb(f)
	case !w.pastVerb():
		w.done = !unsure && !w.endless && !isNoptValue(word)
	default:
		w.operand(f, word, unsure)
	}
}

func (w *walk) option(f *finder, word string) {
	name, value, joined := strings.Cut(word, "=")
	known := w.flags[name]
	if !w.pastVerb() && w.global[name] != nil {
		known = w.global[name]
	}
	if known == nil && w.ecosystem != images {
		known, value, joined = w.abbreviated(word)
	}
	switch {
	case known != nil && known.valued && joined:
		w.value(f, known, value)
	case known != nil && known.valued:
		w.pending = known
	case joined && w.dialect == nopt && w.pastVerb(): // the x of --force=x is an operand
		w.operand(f, value, true)
	default:
		w.unsure = known == nil && !joined
	}
}

// maybePackage stands for an option that may be short for one that names a package.
var maybePackage = &flag{role: roleExtra, valued: true}

// abbreviated reads an unknown option as --pack, -package or -wNAME.
func (w *walk) abbreviated(word string) (known *flag, value string, joined bool) {
	name, value, joined := strings.Cut(word, "=")
	if short := w.flags[word[:min(2, len(word))]]; short != nil && short.role == roleExtra {
		return short, word[2:], true
	}
	if stem := strings.TrimLeft(name, "-"); abbreviates(stem, "package") || abbreviates(stem, "spec") {
		return maybePackage, value, joined
	}
	return nil, value, joined
}

func abbreviates(short, full string) bool { return short != "" && strings.HasPrefix(full, short) }

func (w *walk) value(f *finder, option *flag, value string) {
	switch {
	case option.role == roleSource && w.operands == noOperand:
		w.done = !w.endless
	case option.role == roleSource, option.role == roleExtra:
		w.named = w.named || option.role == roleSource
		w.variable = w.variable || hasVariable(value)
		f.addExtras(w.ecosystem, value)
	case option.role == roleUnlisted:
		f.launcher = true
	}
}

func (w *walk) operand(f *finder, word string, unsure bool) {
	switch {
	case w.operands == noOperand, w.named && !w.endless:
	case w.operands == initializer:
		f.addDownload(w.ecosystem, initializerOf(word))
	default:
		f.addDownload(w.ecosystem, word)
	}
	// A variable may be empty, or hold options.
	w.variable = w.variable || hasVariable(word)
	w.done = !unsure && !w.endless && w.operands != everyOperand && !isNoptValue(word) && !hasVariable(word)
	if w.done && w.late {
		w.done, w.named = false, true
	}
}

// finish takes the value of every assignment for a package, if a variable named one.
func (w *walk) finish(f *finder, words []string) {
	if !w.variable {
		return
	}
	for _, word := range words {
		if _, value, _ := strings.Cut(word, "="); isAssignment(word) {
			f.addDownload(w.ecosystem, value)
		}
	}
}

func hasVariable(word string) bool { return strings.ContainsAny(word, "$%") }

// initializerOf is the package that npm init runs for a name.
func initializerOf(text string) string {
	name, version := cutNPMVersion(text)
	switch scope, base, scoped := strings.Cut(name, "/"); {
	case !strings.HasPrefix(name, "@"):
		name = "create-" + name
	case scoped:
		name = scope + "/create-" + base
	default:
		name += "/create"
	}
	return name + "@" + version
}

// Package launch reads a command line, and says what it runs. It does no I/O.
//
// [Read] allows narrowly and denies widely. A command has a [Kind] other than
// [KindOpaque] only if every word before its arguments was understood, and a [Rule]
// then matches it in any spelling. Whatever the kind, [Launch.Packages] and
// [Launch.URLs] hold all that could be recognised, for revocations to deny.
//
// launchers.go and programs.go hold what is known of other programs' options, and
// env.go the variables that change what code runs.
package launch

package hosts

// GuardArgv is the command of every wrapped entry, whose server is named in its variables.
// A host's own allowlist can therefore hold this one line. The program is an absolute
// path, since an entry's own PATH could give the name to any other program.
func GuardArgv(program string) []string { return []string{program, "guard"} }

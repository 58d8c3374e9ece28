package audit

import (
	"regexp"
	"slices"
)

// openCodeVariable is {env:NAME} or {file:PATH}.
var openCodeVariable = regexp.MustCompile(`\{(env|file):`)

// fromOpenCode rewrites an entry of OpenCode's as other hosts write it. It has the whole
// argv in command, calls env environment, and puts no dollar sign before a variable.
func fromOpenCode(entry *node) {
	markVariables(entry)
	command := entry.get("command")
	if command.kind == array && len(command.children) > 0 {
		program := *command.children[0]
		program.key = "command"
		entry.children = append(entry.children, &program, &node{kind: array, key: "args", children: command.children[1:]})
	}
	env := &node{kind: object, key: "env", children: slices.Concat(entry.get("env").members(), entry.get("environment").members())}
	entry.children = append(entry.children, env)
}

func markVariables(n *node) {
	n.text = openCodeVariable.ReplaceAllString(n.text, "$$$0")
	for _, child := range n.children {
		markVariables(child)
	}
}

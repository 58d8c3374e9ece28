package config

import (
	"regexp"
	"slices"
)

// Plain returns a copy of the entry as most hosts write it, with command, args and env.
// It is for reading: what differs from [Entry.Node] has no place in the file.
func (e Entry) Plain() *Node {
	plain := *e.Node
	if len(e.Path) == 2 && e.Path[0] == "mcp" {
		plain = *fromOpenCode(e.Node)
	}
	return &plain
}

// openCodeVariable is {env:NAME} or {file:PATH}.
var openCodeVariable = regexp.MustCompile(`\{(env|file):`)

// fromOpenCode reads an entry of OpenCode's. It has the whole argv in command, calls
// env environment, and puts no dollar sign before a variable.
func fromOpenCode(entry *Node) *Node {
	entry = withVariablesMarked(entry)
	command := entry.Get("command")
	if command.Kind == Array && len(command.Children) > 0 {
		program := *command.Children[0]
		program.Key = "command"
		entry.Children = append(entry.Children, &program, &Node{Kind: Array, Key: "args", Children: command.Children[1:]})
	}
	env := &Node{Kind: Object, Key: "env", Children: slices.Concat(entry.Get("env").Members(), entry.Get("environment").Members())}
	entry.Children = append(entry.Children, env)
	return entry
}

func withVariablesMarked(n *Node) *Node {
	marked := *n
	marked.Text, marked.Children = openCodeVariable.ReplaceAllString(n.Text, "$$$0"), nil
	for _, child := range n.Children {
		marked.Children = append(marked.Children, withVariablesMarked(child))
	}
	return &marked
}

package config

import (
	"regexp"
	"slices"
)

// Plain returns a copy of the entry as most hosts write it, with command, args and env.
// It is for reading: what differs from [Entry.Node] has no place in the file.
func (e Entry) Plain() *Node {
	plain := *e.Node
	plain.Children = slices.Clone(plain.Children)
	if plain.Kind != Object {
		return &plain
	}
	if len(e.Path) > 1 && e.Path[0] == "mcp" && e.Host.ID != "vscode" {
		plain = *fromOpenCode(e.Node)
	}
	// Zed once had the program, its args and its env within command.
	if command := plain.Get("command"); command.Kind == Object {
		plain.Children = slices.DeleteFunc(plain.Children, func(n *Node) bool { return n.Key == "command" })
		plain.adopt("command", command.Get("path"))
		plain.adopt("args", command.Get("args"))
		plain.adopt("env", command.Get("env"))
	}
	// Cline and Continue can have them within transport.
	for _, member := range plain.Get("transport").Members() {
		plain.adopt(member.Key, member)
	}
	// Goose has its own words.
	plain.adopt("command", plain.Get("cmd"))
	plain.adopt("url", plain.Get("uri"))
	plain.adopt("env", plain.Get("envs"))
	return &plain
}

// adopt gives an object a member. If it has one already, a host may take either,
// so the member becomes a value that cannot be read.
func (n *Node) adopt(key string, value *Node) {
	if value.IsEmpty() {
		return
	}
	member := *value
	if !n.Get(key).IsEmpty() {
		member = Node{Kind: Other}
	}
	member.Key = key
	n.Children = append(n.Children, &member)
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
	if entry.Get("environment").Kind == Null {
		return entry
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

package policy

import (
	"bytes"
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/carded-mcp/carded/trust"
)

// WithSigner returns a policy's text with one more signer under auto_approve and, if the
// policy requires signers, among those. A policy that requires none goes on requiring none.
// The result is YAML, with the comments of a YAML policy.
func WithSigner(text []byte, signer trust.SignerPattern) ([]byte, error) {
	current, err := Parse(text)
	if err != nil {
		return nil, err
	}
	d, _ := readDocument(text) // it has been read
	var entry yaml.Node
	if err := entry.Encode(signer); err != nil {
		return nil, err
	}
	unshare(d.root)
	addTo := func(section string, signers []trust.SignerPattern) {
		if !slices.Contains(signers, signer) {
			list := child(child(d.root, section, yaml.MappingNode), "signers", yaml.SequenceNode)
			list.Content, list.Style = append(list.Content, &entry), 0
		}
	}
	addTo("auto_approve", current.AutoApprove)
	if len(current.Require.Signers) > 0 {
		addTo("require", current.Require.Signers)
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(&yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{d.root}, HeadComment: d.head, FootComment: d.foot}), encoder.Close())
	return out.Bytes(), err
}

// unshare writes out the policy's two lists of signers if one is an alias of the other, so
// that each can gain an entry of its own.
func unshare(root *yaml.Node) {
	for _, section := range root.Content {
		for i, value := range section.Content {
			if value.Alias != nil && value.Alias.Kind == yaml.SequenceNode {
				section.Content[i] = &yaml.Node{Kind: yaml.SequenceNode, Content: slices.Clone(value.Alias.Content)}
			}
		}
	}
}

// child returns the value of a key, which it adds if need be.
func child(mapping *yaml.Node, key string, kind yaml.Kind) *yaml.Node {
	mapping.Style = 0
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value != key {
			continue
		}
		if mapping.Content[i+1].Kind != kind {
			mapping.Content[i+1] = &yaml.Node{Kind: kind}
		}
		return mapping.Content[i+1]
	}
	value := &yaml.Node{Kind: kind}
	mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, value)
	return value
}

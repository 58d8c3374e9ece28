package cli

import "errors"

// NeedWhy checks the flags of an act that must say why, in private or to those whom it concerns.
func NeedWhy(note, reason string) error {
	if note == "" && reason == "" {
		return errors.New("missing flags: --reason=STRING or --note=STRING")
	}
	return nil
}

package web

import (
	v1 "github.com/carded-mcp/carded/api/v1"
)

// pinSigner asks, and then puts the signer of the version that was shown into the policy.
func pinSigner(r *request) error {
	pin := v1.SignerPin{ServerID: r.id()}
	if pin.Digest.UnmarshalText([]byte(r.field("digest"))) != nil {
		return errDamagedForm
	}
	back := "/servers/" + pin.ServerID
	if r.confirmed() {
		if _, err := r.Registry.Policies.PinSigner(r.ctx, r.actor, r.org, pin); err != nil {
			return err
		}
		return r.done(back, "signer-pinned")
	}
	server, err := r.Registry.Servers.Get(r.actor, r.org, pin.ServerID)
	if err != nil {
		return err
	}
	return r.ask(question{
		Title:       "Pin the signer " + server.Signature.String() + "?",
		Consequence: "The policy will name it under auto_approve. Its releases of a package that you have approved then need no person, if they are old enough, were probed, and grow in nothing.",
		Button:      "Pin the signer",
	})
}

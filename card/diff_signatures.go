package card

import "time"

// signatures compares who vouches for a server, for what, and since when.
func (d *differ) signatures() {
	old, current := d.before.Facts.Of(KindSigner), d.after.Facts.Of(KindSigner)
	replaced := false
	for _, signer := range current {
		switch {
		case old.Contains(signer):
		case len(old) == 0:
			d.note("signer.added", signer, "%s is now signed, by %s.", d.signed(), Quote(signer.Key))
		case len(old.About(KindSigner, signer.Key)) > 0:
			replaced = true
			d.note("signer.changed", signer, "The signer %s has the same name but other numeric ids: its repository or owner was re-created.", Quote(signer.Key))
		default:
			replaced = true
			d.note("signer.changed", signer, "%s is now signed by %s, where it was signed by %s.", d.signed(), Quote(signer.Key), Quote(old[0].Key))
		}
	}
	for _, signer := range old {
		if len(current) == 0 {
			d.note(RuleSignatureDropped, signer, "%s was signed by %s, and is now %s.", d.signed(), Quote(signer.Key), d.after.Signatures.Overall().Status)
		} else if !replaced && !current.Contains(signer) {
			d.note("signer.removed", signer, "%s no longer signs the card.", Quote(signer.Key))
		}
	}
	if len(current) == 0 {
		return
	}
	d.coverage(current[0])
	d.rollback(current[0])
}

// coverage notices one of several documents losing its signature while the signer
// remains. A fact that only the live server still shows has merely left the card.
func (d *differ) coverage(signer Fact) {
	for rest := d.before.Facts; len(rest) > 0; {
		var old Facts
		old, rest = takeSubject(rest, rest[0])
		fact := old[0]
		now := d.after.Facts.About(fact.Kind, fact.Key).Sources()
		if old.Sources().Has(Signed) && !now.Has(Signed) && (now.Has(Declared) || now != 0 && fact.Kind == KindEndpoint) {
			d.note(RuleSignatureDropped, signer, "The signature no longer covers the %s.", fact.Describe())
			return
		}
	}
}

func (d *differ) rollback(signer Fact) {
	// With several signed documents, the oldest and the newest must each not go back.
	oldFirst, oldLast := signingTimes(d.before.Signatures)
	first, last := signingTimes(d.after.Signatures)
	if !first.Before(oldFirst) {
		first, oldFirst = last, oldLast
	}
	if first.Before(oldFirst) {
		d.note("signature.rollback", signer, "%s was signed at %s, earlier than the one it replaces (%s): an old one may have been put back.", d.signed(),
			first.UTC().Format(time.RFC3339), oldFirst.UTC().Format(time.RFC3339))
	}
}

func signingTimes(signatures Signatures) (first, last time.Time) {
	for _, signature := range signatures {
		if signature.Status != Valid {
			continue
		}
		if first.IsZero() || signature.SignedAt.Before(first) {
			first = signature.SignedAt
		}
		if signature.SignedAt.After(last) {
			last = signature.SignedAt
		}
	}
	return first, last
}

package card

import "slices"

// release compares the content of a package's release. Another release has other content as
// a matter of course, which its version tells.
func (d *differ) release() {
	old, current := d.before.Facts.Of(KindContent), d.after.Facts.Of(KindContent)
	if len(current) == 0 {
		return
	}
	sameLaunches := slices.Equal(d.before.Facts.Of(KindPackage).Keys(), d.after.Facts.Of(KindPackage).Keys()) &&
		slices.Equal(d.before.Facts.Of(KindCommand).Keys(), d.after.Facts.Of(KindCommand).Keys())
	wasUnsigned := len(d.before.Facts.Of(KindSigner)) == 0
	switch known := old.About(KindContent, current[0].Key); {
	case len(old) == 0 && sameLaunches && wasUnsigned:
		d.releaseLearnt, d.signerLearnt = true, true
		d.note("release.learnt", current[0], "We now know what the index says of %s.", Quote(current[0].Key))
	case len(known) == 0:
	case slices.ContainsFunc(current, func(file Fact) bool { return !known.Contains(file) }):
		d.note(RuleContentChanged, current[0], "The release %s has other bytes than it had.", Quote(current[0].Key))
	case wasUnsigned && len(d.after.Facts.Of(KindSigner)) > 0:
		d.signerLearnt = true
		d.note("release.learnt", current[0], "We now know who built %s.", Quote(current[0].Key))
	}
}

// signed names what a signature is over, at the start of a sentence.
func (d *differ) signed() string {
	if len(d.before.Facts.Of(KindContent))+len(d.after.Facts.Of(KindContent)) > 0 {
		return "The release"
	}
	return "The card"
}

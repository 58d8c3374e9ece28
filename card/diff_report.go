package card

// ReportChanges says what is new in facts that a host reported, for a caller that has
// only the fingerprints of the approved ones and so cannot call [Diff]. Known reports
// whether the approval has another form of a fact's subject.
func ReportChanges(unseen Facts, known func(Fact) bool) Changes {
	var changes Changes
	for forms := range unseen.subjects() {
		fact := forms[0]
		change := newChange(fact.Kind.rule(eventAdded), fact, "A host saw the %s that the approval does not have.", fact.Describe())
		if known(fact) {
			change = newChange(fact.Kind.rule(eventChanged), fact, "A host saw the %s in a form that the approval does not have.", fact.Describe())
		} else if forms.onlyRead() {
			change.Gravity = readingTool.gravity
		}
		changes = append(append(changes, change), hiddenIn(forms)...)
	}
	return changes.Sorted()
}

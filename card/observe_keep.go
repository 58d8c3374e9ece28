package card

import "slices"

// HasGaps reports whether a session or a list may have had more to show.
func (o Observation) HasGaps() bool {
	return !o.Apps.Whole || slices.ContainsFunc(Lists, func(spec ListSpec) bool { return !o.Lists[spec.Kind].Whole }) ||
		slices.ContainsFunc(o.Sessions, func(s Session) bool { return s.Greeting == nil })
}

// Keep fills the gaps in an observation with what an earlier one had, so that half a
// list removes nothing. It reports whether it kept anything that a host could have seen
// change; the observation is then only as fresh as the earlier one. Do not call it
// after a probe that was only asked to sign in, which leaves no gap.
func (o *Observation) Keep(earlier Observation) (stale bool) {
	lostSession := o.keepGreetings(earlier)
	keep := func(list *List, earlier List) bool {
		// Pages that repeat hide an entry from hosts as they do from us.
		brokeOff := !list.Whole && !list.Repeats
		kept := (lostSession || !list.Whole) && list.keep(earlier)
		stale = stale || kept && brokeOff
		return kept
	}
	lists := map[Kind]List{}
	for _, spec := range Lists {
		list := o.Lists[spec.Kind]
		if keep(&list, earlier.Lists[spec.Kind]) && spec.Kind == KindTool {
			o.Anonymous = o.Anonymous || earlier.Anonymous
		}
		lists[spec.Kind] = list
	}
	o.Lists = lists
	keep(&o.Apps, earlier.Apps)
	return stale || lostSession
}

// keepGreetings reports whether a session went unanswered that the server answered before.
func (o *Observation) keepGreetings(earlier Observation) (lost bool) {
	if o.Greeting == nil && o.Challenge == nil {
		o.Greeting, o.Sessions, o.Challenge, o.Transport = earlier.Greeting, earlier.Sessions, earlier.Challenge, earlier.Transport
		return o.Greeting != nil || o.Challenge != nil
	}
	o.Sessions = slices.Clone(o.Sessions)
	for i, session := range o.Sessions {
		j := slices.IndexFunc(earlier.Sessions, func(s Session) bool { return s.Name == session.Name && s.Greeting != nil })
		if session.Greeting == nil && j >= 0 {
			o.Sessions[i], lost = earlier.Sessions[j], true
		}
	}
	if i := slices.IndexFunc(o.Sessions, func(s Session) bool { return s.Greeting != nil }); lost {
		o.Greeting = o.Sessions[i].Greeting
	}
	return lost
}

// keep adds an earlier list's entries, and reports whether there was such a list. The
// result has room for the last whole list and for this one, and no more, so it cannot
// grow from probe to probe.
func (l *List) keep(earlier List) bool {
	if !earlier.Whole && len(earlier.Items) == 0 {
		return false
	}
	l.Longest = max(earlier.Longest, len(l.Items))
	if earlier.Longest == 0 {
		l.Longest = max(len(earlier.Items), len(l.Items))
	}
	unplaced := make(map[string]bool, len(l.Items))
	for _, item := range l.Items {
		unplaced[string(item)] = true
	}
	// The oldest entries stay in front, where they are the last to lose their place.
	room, all := 2*l.Longest-len(unplaced), earlier.Items[:0:0]
	for _, item := range slices.Concat(earlier.Items, l.Items) {
		switch waits, current := unplaced[string(item)]; {
		case waits:
			unplaced[string(item)] = false
		case current || room == 0:
			continue
		default:
			room--
		}
		all = append(all, item)
	}
	l.Items, l.Whole = all, l.Whole || earlier.Whole
	l.Repeats = !l.Whole && (l.Repeats || earlier.Repeats)
	return true
}

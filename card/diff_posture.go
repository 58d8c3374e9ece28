package card

import (
	"cmp"
	"slices"
	"strings"
)

// This file compares what has meaning only as a whole: labels, how much a server
// shows us and how it is protected.

func (d *differ) labels() {
	if d.before.Name != d.after.Name {
		d.note("name.changed", Fact{Key: d.after.Name}, "The name changes from %s to %s.", Quote(d.before.Name), Quote(d.after.Name))
	}
	// A card and its server often number their versions differently, so each is
	// compared with itself.
	old, bumped := d.before.Facts.Of(KindMajorVersion), false
	for _, fact := range d.after.Facts.Of(KindMajorVersion) {
		for _, class := range []Sources{Signed | Declared, Observed | Reported} {
			i := slices.IndexFunc(old, func(f Fact) bool { return f.Sources.Has(class) })
			if i >= 0 && fact.Sources.Has(class) && !old.About(KindMajorVersion, fact.Key).Sources().Has(class) {
				d.note(RuleVersionMajor, fact, "The major version changes from %s to %s.", old[i].Key, fact.Key)
				bumped = true
			}
		}
	}
	if !bumped && d.before.Version != d.after.Version {
		d.note(RuleVersionChanged, Fact{Key: d.after.Version}, "The version changes from %s to %s.", Quote(d.before.Version), Quote(d.after.Version))
	}
}

func (d *differ) toolLists() {
	old, current := d.before.Facts.Of(KindToolList), d.after.Facts.Of(KindToolList)
	for _, list := range old {
		stillListed := len(d.after.Facts.About(KindEndpoint, list.Key)) > 0
		switch {
		case current.Contains(list):
		case stillListed:
			d.toolsHidden = true
			d.note("tools.hidden", list, "%s no longer shows us its tools, so we cannot see them change.", Quote(list.Key))
		case len(current) == 0 && len(d.after.Facts.Of(KindPackage))+len(d.after.Facts.Of(KindCommand)) > 0:
			d.toolsHidden = true
			d.note("tools.hidden", list, "This version has not been probed, so we do not know its tools.")
		case len(current) == 0:
			d.toolsHidden = true
			d.note("tools.hidden", list, "The server no longer shows us its tools, so we cannot see them change.")
		}
	}
	if len(old) == 0 && len(current) > 0 && len(d.before.Facts) > 0 {
		d.note("tools.shown", current[0], "The server now shows us its tools.")
	}
}

// authStrength orders schemes by what a stolen or absent credential costs.
func authStrength(scheme string) int {
	switch scheme {
	case AuthNone:
		return 0
	case AuthOAuth, "mtls":
		return 2
	}
	return 1
}

// strengthRange returns the weakest and the strongest scheme's strength. A
// server that states none is taken to have none.
func strengthRange(schemes Facts) (weakest, strongest int) {
	for i, scheme := range schemes {
		strength := authStrength(scheme.Key)
		if i == 0 || strength < weakest {
			weakest = strength
		}
		strongest = max(strongest, strength)
	}
	return weakest, strongest
}

func (d *differ) auth() {
	old, current := d.before.Facts.Of(KindAuth), d.after.Facts.Of(KindAuth)
	// A card that allows anonymous use must not mask a server that stops asking.
	live := func(schemes Facts) Facts {
		return slices.DeleteFunc(slices.Clone(schemes), func(f Fact) bool { return !f.Sources.Has(Observed) })
	}
	if oldLive, currentLive := live(old), live(current); len(oldLive) > 0 && len(currentLive) > 0 && authRule(oldLive, currentLive) == "auth.weakened" {
		old, current = oldLive, currentLive
	}
	if slices.Equal(old.Keys(), current.Keys()) {
		return
	}
	list := func(schemes Facts) string {
		quoted := schemes.Keys()
		for i, scheme := range quoted {
			quoted[i] = Quote(scheme)
		}
		return cmp.Or(strings.Join(quoted, " or "), "unstated")
	}
	rule := authRule(old, current)
	verb := map[Rule]string{"auth.weakened": "weakens", "auth.strengthened": "tightens", "auth.changed": "changes"}[rule]
	d.note(rule, Fact{Kind: KindAuth, Key: strings.Join(current.Keys(), ", ")}, "Sign-in %s from %s to %s.", verb, list(old), list(current))
}

func authRule(old, current Facts) Rule {
	oldWeakest, oldStrongest := strengthRange(old)
	weakest, strongest := strengthRange(current)
	switch {
	case weakest < oldWeakest || strongest < oldStrongest:
		return "auth.weakened"
	case weakest > oldWeakest:
		return "auth.strengthened"
	}
	return "auth.changed"
}

// transport compares the transports of one endpoint. Gaining a deprecated or
// unofficial one weakens it, and so does being left with only those.
func (d *differ) transport(old, current Facts) {
	was, is := transportsOf(old), transportsOf(current)
	if slices.Equal(was, is) {
		return
	}
	strong := func(transport string) bool { return transport == TransportStreamable || transport == TransportHTTP }
	gainsWeak := slices.ContainsFunc(is, func(transport string) bool { return !strong(transport) && !slices.Contains(was, transport) })
	rule := Rule("transport.changed")
	if gainsWeak || slices.ContainsFunc(was, strong) && !slices.ContainsFunc(is, strong) {
		rule = "transport.weakened"
	}
	d.note(rule, current[0], "The transport of %s changes from %s to %s.", Quote(current[0].Key), strings.Join(was, " and "), strings.Join(is, " and "))
}

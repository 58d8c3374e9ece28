package card

import "slices"

// Gravity says how closely a person should look at a change. A greater one is
// graver. It orders what is shown, and decides nothing.
type Gravity uint8

// The gravities.
const (
	// GravityNone is for a change that does not expand.
	GravityNone Gravity = iota
	// GravityLow is for growth that gives a server little, such as a tool that only reads.
	GravityLow
	// GravityMedium is for new reach, new code, and new words for a model.
	GravityMedium
	// GravityHigh is for hidden text, a change of signer, and weaker protection.
	GravityHigh
)

var gravityNames = []string{"none", "low", "medium", "high"}

// Alarming reports whether an honest release seldom makes such a change.
func (g Gravity) Alarming() bool { return g >= GravityHigh }

func (g Gravity) String() string { return gravityNames[min(g, GravityHigh)] }

// MarshalText implements [encoding.TextMarshaler].
func (g Gravity) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// UnmarshalText reads a name from a later release as GravityMedium, since an error
// would cost a host the whole decision.
func (g *Gravity) UnmarshalText(text []byte) error {
	*g = GravityMedium
	if known := slices.Index(gravityNames, string(text)); known >= 0 {
		*g = Gravity(known)
	}
	return nil
}

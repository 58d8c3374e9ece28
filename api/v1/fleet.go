package v1

import (
	"crypto/rand"
	"strings"
	"time"
)

// Enrollment is the record of a key that enrols devices.
type Enrollment struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Org       string    `json:"org"`
	Uses      int       `json:"uses" doc:"How many devices it has enrolled, revoked ones included."`
	MaxUses   int       `json:"max_uses"`
	CreatedBy string    `json:"created_by"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
	RevokedAt time.Time `json:"revoked_at,omitzero"`
}

// EnrollmentRequest describes an enrollment to make.
type EnrollmentRequest struct {
	Name      string    `json:"name" doc:"Which devices it is for."`
	MaxUses   int       `json:"max_uses,omitzero" doc:"How many devices it may enrol; by default 100."`
	ExpiresAt time.Time `json:"expires_at,omitzero" doc:"By default in 7 days, and at most in 366."`
	Note      string    `json:"note,omitempty"`
}

// NewEnrollment is an enrollment with its key, which is shown only this once.
type NewEnrollment struct {
	Enrollment
	Key string `json:"key"`
}

// EnrollmentList holds enrollments, newest first.
type EnrollmentList struct {
	Enrollments []Enrollment `json:"enrollments"`
	NextCursor  string       `json:"next_cursor,omitempty"`
}

// Device is one user's account on one machine, with a host token of its own.
type Device struct {
	ID           string    `json:"id"`
	Name         string    `json:"name"`
	Org          string    `json:"org"`
	Person       string    `json:"person,omitempty"`
	EnrollmentID string    `json:"enrollment_id,omitempty" doc:"Absent if the person signed in. Otherwise the person is the device's own word."`
	EnrolledAt   time.Time `json:"enrolled_at"`
	LastUsedAt   time.Time `json:"last_used_at,omitzero"`
	ExpiresAt    time.Time `json:"expires_at" doc:"Each use of the token moves this on."`
	RevokedAt    time.Time `json:"revoked_at,omitzero"`
}

// DeviceRequest asks that a device be enrolled. The device chooses its own token, so it can
// repeat the request after any failure, and is enrolled once.
type DeviceRequest struct {
	Key     string `json:"key,omitempty" doc:"An enrollment's key. Without one, the caller must be signed in."`
	Token   string `json:"token" doc:"carded_ and 52 random characters of base 32."`
	Name    string `json:"name"`
	Person  string `json:"person,omitempty" doc:"Who uses the device. A caller who is signed in is the person."`
	Machine string `json:"machine" doc:"Any text that stays the same for this account on this machine."`
	Org     string `json:"org,omitempty" doc:"By default the key's or the caller's. Any other is refused."`
}

// Enrolled is the answer to a [DeviceRequest].
type Enrolled struct {
	Device
	Already bool `json:"already" doc:"The device was enrolled before this request."`
}

// DeviceFilter selects among an organisation's devices.
type DeviceFilter struct {
	Search string `query:"search" doc:"A part of the name or person, or the id of the device or its enrollment."`
	Ended  bool   `query:"ended" doc:"Include the expired and revoked ones."`
}

// DeviceList holds devices, newest first.
type DeviceList struct {
	Devices    []Device `json:"devices"`
	NextCursor string   `json:"next_cursor,omitempty"`
}

// SecretPrefix starts every token.
const SecretPrefix = "carded_"

// NewSecret returns the secret of a new token.
func NewSecret() string { return SecretPrefix + rand.Text() + rand.Text() }

const enrollmentKeyPrefix = SecretPrefix + "enroll_"

// NewEnrollmentKey returns a key that carries the id of the registry's signing key, so that
// a device knows whom to trust before its first request.
func NewEnrollmentKey(pin string) string {
	return enrollmentKeyPrefix + rand.Text() + rand.Text() + "_" + pin
}

// PinOf returns the id that an enrollment's key carries, or "" for other text.
func PinOf(key string) string {
	rest, isKey := strings.CutPrefix(key, enrollmentKeyPrefix)
	if _, pin, _ := strings.Cut(rest, "_"); isKey {
		return pin
	}
	return ""
}

package account

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host/local"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/internal/textfile"
)

// Enroll is `carded enroll`.
type Enroll struct {
	Key     string `arg:"" optional:"" env:"CARDED_ENROLL_KEY" help:"An enrollment's key, or - to read it from standard input (default: sign in)."`
	Name    string `help:"What admins see the device as (default: user@hostname)."`
	Person  string `help:"With a key, who uses the device (default: the user's name)."`
	Again   bool   `env:"-" help:"Enrol as a new device, in place of the present one."`
	Machine bool   `env:"-" help:"Also fix this registry in the machine's settings, for every user. It takes an administrator."`
	Org     string `placeholder:"NAME" help:"The organisation (default: the key's, or yours)."`
	Token   string `placeholder:"TOKEN" help:"Without a key, an admin's token in place of signing in."`
	remote.URLFlag
	terminal.JSONFlag
}

// Run carries out the command.
func (c *Enroll) Run(ctx context.Context, out *terminal.Printer) error {
	if err := c.readKey(out.In); err != nil {
		return err
	}
	settings, err := c.obeySettings(out)
	if err != nil {
		return err
	}
	file, err := remote.OwnDeviceFile()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(string(file)), 0o700); err != nil {
		return err
	}
	// Two login scripts at once must not enrol two devices.
	lock := flock.New(string(file) + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()

	device, enrolled, err := c.enroll(ctx, out, file, settings)
	if err != nil {
		return err
	}
	if c.Machine {
		settings.URL, settings.Org, settings.RegistryKeys = device.URL, device.Org, device.RegistryKeys
		if err := settings.Save(); err != nil {
			return fmt.Errorf("the device is enrolled, but the machine's settings cannot be written: %w", err)
		}
	}
	return out.Result(c.JSONFlag, enrolled, func() {
		verb := "Enrolled"
		if enrolled.Already {
			verb = "Already enrolled"
		}
		out.Linef("%s as %s (%s), in %s at %s.", verb, enrolled.Name, enrolled.ID, enrolled.Org, device.URL)
		if c.Machine {
			out.Linef("%s now fixes that registry for every user.", local.SettingsFile())
		}
	})
}

const maxKeyBytes = 4 << 10

func (c *Enroll) readKey(stdin io.Reader) error {
	if c.Key == "" {
		return nil
	}
	if c.Key == "-" {
		text, err := io.ReadAll(io.LimitReader(stdin, maxKeyBytes))
		if err == nil {
			text, err = textfile.Decode(text)
		}
		if c.Key = string(text); err != nil {
			return err
		}
	}
	if c.Key = strings.TrimSpace(c.Key); v1.PinOf(c.Key) == "" {
		return errors.New("that is not an enrollment's key, which starts with carded_enroll_; `carded enrollments create` makes one")
	}
	return nil
}

// obeySettings lets only --machine, which rewrites them, go elsewhere than the machine's settings say.
func (c *Enroll) obeySettings(out *terminal.Printer) (local.Settings, error) {
	if c.Machine && !local.IsAdministrator() {
		return local.Settings{}, fmt.Errorf("--machine writes %s, which takes an administrator", local.SettingsFile())
	}
	settings, err := local.MachineSettings()
	if err != nil {
		return settings, err
	}
	ignored := settings.Shield()
	if settings.FixesRegistry() && !c.Machine {
		ignored = append(ignored, remote.Overruled(settings, c.URL, c.Org, nil)...)
		c.URL, c.Org = settings.URL, settings.Org
	}
	remote.SayIgnored(out, ignored)
	return settings, nil
}

// enroll keeps a new token on disk before the registry hears of it, and the present device until
// the new one is enrolled. So whatever fails, running it again ends with one device.
func (c *Enroll) enroll(ctx context.Context, out *terminal.Printer, file remote.DeviceFile, settings local.Settings) (device remote.Device, enrolled v1.Enrolled, err error) {
	pending := file + ".pending"
	if device, err = c.deviceToEnroll(file, pending); err != nil {
		return device, enrolled, err
	}
	if device.RegistryKeys, err = c.keysToPin(ctx, device, settings); err != nil {
		return device, enrolled, err
	}
	if enrolled, err = c.ask(ctx, out, device, file); err != nil {
		return device, enrolled, err
	}
	device.ID, device.Org = enrolled.ID, enrolled.Org
	if err := file.Save(device); err != nil {
		return device, enrolled, err
	}
	_ = os.Remove(string(pending)) // there is none for a device that was enrolled before
	return device, enrolled, nil
}

func (c *Enroll) deviceToEnroll(file, pending remote.DeviceFile) (remote.Device, error) {
	present, err := file.Load()
	switch {
	case c.Again:
	case err != nil, present.IsAt(c.URL):
		return present, err
	case present.Token != "":
		return present, fmt.Errorf("this device is enrolled at %s; `carded enroll --again` moves it", present.URL)
	}
	if begun, _ := pending.Load(); begun.IsAt(c.URL) && begun.Token != present.Token { // a damaged one is replaced
		return begun, nil
	}
	device := remote.Device{URL: remote.CanonicalURL(c.URL), Token: v1.NewSecret()}
	return device, pending.Save(device)
}

// keysToPin returns the registry's current signing keys, if what is already trusted leads to them.
// That comes before the registry is sent any secret.
func (c *Enroll) keysToPin(ctx context.Context, device remote.Device, settings local.Settings) (ids []string, err error) {
	set, err := c.As("").Keys(ctx)
	if err != nil {
		return nil, err
	}
	var current []string
	for _, key := range set.Keys {
		current = append(current, key.KeyID)
	}
	trusted, source := current, "its key set"
	switch {
	case settings.FixesRegistry() && !c.Machine:
		trusted, source = settings.RegistryKeys, local.SettingsFile()
	case c.Key != "":
		trusted, source = []string{v1.PinOf(c.Key)}, "the enrollment's key"
	case len(device.RegistryKeys) > 0:
		trusted, source = device.RegistryKeys, "this device's enrolment"
	}
	for _, key := range set.Follow(trusted) {
		if slices.Contains(current, key.KeyID) {
			ids = append(ids, key.KeyID)
		}
	}
	if len(ids) == 0 {
		return nil, fmt.Errorf("the registry at %s lacks the signing key that %s names: check CARDED_URL, and that any key was copied whole", device.URL, source)
	}
	return ids, nil
}

func (c *Enroll) ask(ctx context.Context, out *terminal.Printer, device remote.Device, file remote.DeviceFile) (v1.Enrolled, error) {
	hostname, err := os.Hostname()
	if err != nil {
		return v1.Enrolled{}, err
	}
	username := "user"
	if account, err := user.Current(); err == nil {
		username = account.Username
	}
	request := v1.DeviceRequest{
		Key: c.Key, Token: device.Token, Org: c.Org, Name: cmp.Or(c.Name, username+"@"+hostname), Person: cmp.Or(c.Person, username),
		Machine: fmt.Sprintf("%x", sha256.Sum256([]byte(hostname+" "+string(file)))),
	}
	if c.Key != "" {
		return c.As("").Enroll(ctx, request)
	}
	return c.askAsPerson(ctx, out, request)
}

// askAsPerson opens no browser for a device that is in force, so that a login script can repeat it.
func (c *Enroll) askAsPerson(ctx context.Context, out *terminal.Printer, request v1.DeviceRequest) (v1.Enrolled, error) {
	if self, err := c.As(request.Token).In("").Caller(ctx); err == nil && cmp.Or(c.Org, self.Org) == self.Org {
		return v1.Enrolled{Device: v1.Device{ID: self.TokenID, Name: self.Name, Org: self.Org, Person: self.Person}, Already: true}, nil
	}
	saved, err := remote.SessionToken(c.URL)
	if token := cmp.Or(c.Token, saved); token != "" {
		return c.As(token).Enroll(ctx, request)
	} else if err != nil {
		return v1.Enrolled{}, err
	}
	session, err := (&Login{c.URLFlag, c.Org}).signIn(ctx, out)
	if errors.Is(err, errNoProvider) {
		return v1.Enrolled{}, errors.New("this registry has no identity provider, so give a key: `carded enrollments create` makes one")
	} else if err != nil {
		return v1.Enrolled{}, err
	}
	// Nothing keeps this session, which would end by itself if this failed.
	defer revokeSession(ctx, c.URLFlag, remote.Session{TokenID: session.ID, Token: session.Secret}, "Signed in only to enrol a device.") //nolint:errcheck // the session ends by itself too
	return c.As(session.Secret).Enroll(ctx, request)
}

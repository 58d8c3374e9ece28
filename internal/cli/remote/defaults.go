package remote

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/carded-mcp/carded/host/local"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

const defaultURL = "http://127.0.0.1:8420"

// AfterApply is called by kong, perhaps more than once. If no registry was given it fills in
// the machine's, or else the one that the user enrolled with.
func (f *URLFlag) AfterApply() error {
	if f.URL != "" {
		return nil
	}
	settings, err := local.MachineSettings()
	var device Device
	if err == nil && !settings.FixesRegistry() {
		device, err = ownDevice()
	}
	f.URL = cmp.Or(settings.URL, device.URL, defaultURL)
	return err
}

// AfterApply is called by kong, perhaps more than once. If no token was given it fills in the saved
// session's, or else the device's, so an admin who has enrolled is still an admin.
func (f *Flags) AfterApply(out *terminal.Printer) (err error) {
	if f.out != nil {
		return nil
	}
	f.out, f.givenToken = out, f.Token
	if err := f.URLFlag.AfterApply(); err != nil || f.Token != "" {
		return err
	}
	if f.Token, err = SessionToken(f.URL); err != nil || f.Token != "" {
		return err
	}
	device, err := DeviceAt(f.URL, local.Settings{})
	f.Token, f.asDevice = device.Token, device.Token != ""
	return err
}

// SessionToken returns the token that `carded login` saved for a registry, or "". It passes
// over an expired one, which would spoil a request that needs none.
func SessionToken(registryURL string) (string, error) {
	file, homeless := SessionFileFor(registryURL)
	if homeless != nil {
		return "", nil //nolint:nilerr // a user without a home has saved nothing
	}
	session, err := file.Load()
	if !time.Now().Before(session.ExpiresAt) {
		return "", err
	}
	return session.Token, nil
}

// AsHost points the flags where this machine's guards go. The settings win over what was given,
// and that over the device, whose token comes before a session's. It returns the keys
// to trust, and names what the settings overruled.
func (f *Flags) AsHost(settings local.Settings, givenKeys []string) (keys, ignored []string, err error) {
	if settings.FixesRegistry() {
		ignored = Overruled(settings, f.URL, f.Org, givenKeys)
		f.URL, f.Org, givenKeys = settings.URL, settings.Org, settings.RegistryKeys
	}
	device, err := DeviceAt(f.URL, settings)
	if err != nil && f.givenToken == "" {
		return nil, nil, err
	}
	if keys = givenKeys; len(keys) == 0 {
		keys = device.RegistryKeys
	}
	fits := device.Token != "" && cmp.Or(f.Org, device.Org) == device.Org
	f.client, f.asDevice = nil, fits && (f.givenToken == "" || settings.FixesRegistry())
	switch {
	case f.asDevice:
		if f.givenToken != "" && f.givenToken != device.Token {
			ignored = append(ignored, "CARDED_TOKEN (--token)")
		}
		f.Token, f.Org = device.Token, device.Org
	case f.givenToken == "":
		f.Token, err = SessionToken(f.URL)
		return keys, ignored, err
	}
	return keys, ignored, nil
}

// Overruled names what was given, and differs from settings that name a registry.
func Overruled(settings local.Settings, registryURL, org string, givenKeys []string) (names []string) {
	if CanonicalURL(registryURL) != CanonicalURL(settings.URL) {
		names = append(names, "CARDED_URL (--url)")
	}
	if org != "" && org != settings.Org {
		names = append(names, "CARDED_ORG (--org)")
	}
	if len(givenKeys) > 0 && !slices.Equal(givenKeys, settings.RegistryKeys) {
		names = append(names, "CARDED_REGISTRY_KEY (--registry-key)")
	}
	return names
}

// SayIgnored tells the user which flags and variables the machine's settings overruled, if any.
func SayIgnored(out *terminal.Printer, names []string) {
	if len(names) > 0 {
		out.Warnf("carded: ignored %s, because of the machine's settings in %s.", strings.Join(names, ", "), local.SettingsFile())
	}
}

// Printer returns the printer of the command that has these flags.
func (f *Flags) Printer() *terminal.Printer { return f.out }

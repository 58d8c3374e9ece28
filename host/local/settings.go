package local

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/internal/textfile"
)

const (
	onWindows        = runtime.GOOS == "windows"
	maxSettingsBytes = 1 << 20
)

// Settings are what a machine's administrator has chosen for all its users. They win over
// flags and variables.
type Settings struct {
	// URL, Org and RegistryKeys say whose decisions count. Either all are set, or none.
	URL          string   `json:"url,omitempty"`
	Org          string   `json:"org,omitempty"`
	RegistryKeys []string `json:"registry_keys,omitempty"`
	// Monitor is read by [Settings.Monitors].
	Monitor *bool `json:"monitor,omitempty"`

	// KeepEnv names the variables that change what code runs, and that every server
	// gets all the same, such as the NODE_EXTRA_CA_CERTS of a company's proxy.
	KeepEnv []string `json:"keep_env,omitempty"`
	// SetEnv holds the variables that every server gets, whatever its entry says.
	SetEnv map[string]string `json:"set_env,omitempty"`
	// Program is the absolute path of the carded that wrapped entries start.
	Program string `json:"program,omitempty"`
}

// FixesRegistry reports whether a guard takes no notice of the registry, organisation and
// keys that its flags and variables name.
func (s Settings) FixesRegistry() bool { return s.URL != "" }

// Monitors reports whether a guard only monitors, given whether its flags and variables ask for that.
// Settings that name a registry and say nothing of monitoring mean that it enforces.
func (s Settings) Monitors(asked bool) bool {
	if s.Monitor != nil {
		return *s.Monitor
	}
	return asked && !s.FixesRegistry()
}

// GuardProgram is the program that a wrapped entry starts: the administrator's choice, or else this one.
func (s Settings) GuardProgram() (string, error) {
	if s.Program != "" {
		return s.Program, nil
	}
	return Program()
}

// SettingsFile is where the machine's settings are. No flag or variable moves it, since a
// project's configuration can set those.
func SettingsFile() string {
	if onWindows {
		return `C:\Program Files\carded\machine.json`
	}
	return "/etc/carded/machine.json"
}

// MachineSettings returns this machine's settings, or empty ones if it has none. It fails if
// anyone but an administrator could have written them.
func MachineSettings() (Settings, error) {
	path := SettingsFile()
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return Settings{}, nil
	}
	if err := checkProtected(path); err != nil {
		return Settings{}, fmt.Errorf("the machine's settings in %s cannot be trusted: %w", path, err)
	}
	return ReadSettings(path)
}

// checkProtected checks a file and its folder, on both sides of any link.
func checkProtected(path string) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	for _, name := range []string{target, filepath.Dir(target), filepath.Dir(path)} {
		if err := checkOnlyAdministratorWrites(name); err != nil {
			return err
		}
	}
	return nil
}

// ReadSettings reads a file whoever wrote it. It returns empty settings if there is none.
func ReadSettings(path string) (Settings, error) {
	var settings Settings
	data, err := textfile.Read(path, maxSettingsBytes)
	if err == nil {
		err = json.Unmarshal(data, &settings, json.RejectUnknownMembers(true))
	}
	if err == nil {
		err = settings.check()
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Settings{}, fmt.Errorf("the machine's settings in %s cannot be read: %w", path, err)
	}
	return settings, nil
}

func (s Settings) check() error {
	address, err := url.Parse(s.URL)
	switch {
	case s.FixesRegistry() != (s.Org != "") || s.FixesRegistry() != (len(s.RegistryKeys) > 0):
		// An entry could supply whichever is missing.
		return errors.New("url, org and registry_keys go together; `carded enroll --machine` writes all three")
	case s.FixesRegistry() && (err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http"):
		return errors.New("url must start with https:// or http://")
	case s.Program != "" && !filepath.IsAbs(s.Program):
		return errors.New("program must be an absolute path")
	}
	return s.checkSetEnv()
}

// Save makes these the machine's settings, which every user can read. It takes an administrator.
func (s Settings) Save() error {
	path := SettingsFile()
	text, err := json.Marshal(s, jsontext.WithIndent("  "), json.Deterministic(true))
	if err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Dir(path), 0o755); err == nil { //nolint:gosec // every user's guard reads it
		err = os.Chmod(filepath.Dir(path), 0o755) //nolint:gosec // whatever the umask
		if err != nil {
			return err
		}
	} else if !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := checkOnlyAdministratorWrites(filepath.Dir(path)); err != nil {
		return err
	}
	return textfile.Write(path, append(text, '\n'), 0o644)
}

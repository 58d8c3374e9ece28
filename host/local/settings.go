package local

import (
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/internal/textfile"
	"github.com/carded-mcp/carded/launch"
)

const (
	onWindows        = runtime.GOOS == "windows"
	maxSettingsBytes = 1 << 20
)

// Settings are what a machine's administrator has chosen for all its users.
type Settings struct {
	// KeepEnv names the variables that change what code runs, and that every server
	// gets all the same, such as the NODE_EXTRA_CA_CERTS of a company's proxy.
	KeepEnv []string `json:"keep_env,omitempty"`
	// Program is the absolute path of the carded that wrapped entries start.
	Program string `json:"program,omitempty"`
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

// ReadSettings returns empty settings if there is no such file.
func ReadSettings(path string) (Settings, error) {
	var settings Settings
	data, err := textfile.Read(path, maxSettingsBytes)
	if err == nil {
		err = json.Unmarshal(data, &settings, json.RejectUnknownMembers(true))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Settings{}, fmt.Errorf("the machine's settings in %s cannot be read: %w", path, err)
	}
	return settings, nil
}

// Drops reports whether a guard keeps a variable from a server whose approval names those allowed.
func (s Settings) Drops(name string, allowed []string) bool {
	isName := func(named string) bool { return strings.EqualFold(named, name) }
	return launch.Droppable(name) && !slices.ContainsFunc(allowed, isName) && !slices.ContainsFunc(s.KeepEnv, isName)
}

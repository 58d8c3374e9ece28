package remote

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"github.com/carded-mcp/carded/host/local"
)

// Device is what `carded enroll` keeps. Its token goes to its URL alone.
type Device struct {
	URL          string   `json:"url"`
	Token        string   `json:"token"`
	ID           string   `json:"id,omitempty"`
	Org          string   `json:"org,omitempty"`
	RegistryKeys []string `json:"registry_keys,omitempty"`
}

// IsAt reports whether the device is enrolled with a registry.
func (d Device) IsAt(registryURL string) bool {
	return d.Token != "" && d.URL == CanonicalURL(registryURL)
}

// A DeviceFile is the path of a user's device.
type DeviceFile string

// deviceFileIn goes by the home alone, since some hosts start servers without XDG_CONFIG_HOME.
func deviceFileIn(home string) DeviceFile {
	return DeviceFile(filepath.Join(home, ".config", "carded", "device.json"))
}

// OwnDeviceFile returns where this user's device is kept.
func OwnDeviceFile() (DeviceFile, error) {
	home, _ := os.UserHomeDir()
	if home = cmp.Or(home, local.AccountHome()); !filepath.IsAbs(home) {
		return "", errors.New("there is no place to keep the device's token: set HOME to an absolute path")
	}
	return deviceFileIn(home), nil
}

// Load returns the zero device if there is none.
func (f DeviceFile) Load() (Device, error) {
	return loadPrivate[Device](string(f), "delete it, and run `carded enroll`")
}

// Save writes the device so that only the user can read it.
func (f DeviceFile) Save(device Device) error { return savePrivate(string(f), device) }

// ownDevice returns the zero device if the user has enrolled none.
func ownDevice() (Device, error) {
	file, homeless := OwnDeviceFile()
	if homeless != nil {
		return Device{}, nil //nolint:nilerr // a user without a home has saved nothing
	}
	return file.Load()
}

// DeviceAt returns the user's device if it is enrolled with a registry, and otherwise the zero device.
// Under settings that name the registry it looks first in the home that no variable moves.
func DeviceAt(registryURL string, settings local.Settings) (Device, error) {
	if home := local.AccountHome; settings.FixesRegistry() && home() != "" {
		if device, _ := deviceFileIn(home()).Load(); device.IsAt(registryURL) && device.Org == settings.Org {
			return device, nil
		}
	}
	device, err := ownDevice()
	if !device.IsAt(registryURL) {
		return Device{}, err
	}
	return device, nil
}

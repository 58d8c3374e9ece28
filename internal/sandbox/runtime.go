package sandbox

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
)

// runtimeInfo is what a node or a python says of itself.
type runtimeInfo struct {
	// Executable is the real file, behind any shim or link.
	Executable string `json:"executable"`
	Version    string `json:"version"`
	// Machine is the processor, in the runtime's own words.
	Machine string `json:"machine"`
	// Needs are the files and folders that it cannot run without.
	Needs []string `json:"needs"`
	// Hidden are folders among those that hold what the user installed.
	Hidden []string `json:"hidden"`
}

// runtimeKind is a program that runs packages.
type runtimeKind struct {
	program string
	// describe are the arguments that make it print its [runtimeInfo].
	describe []string
	// image returns the one that has it.
	image func(Prober) string
}

var node = runtimeKind{
	program: "node",
	image:   func(p Prober) string { return p.NodeImage },
	describe: []string{"-p", `JSON.stringify({
	executable: process.execPath, version: process.versions.node, machine: process.arch,
	needs: process.report.getReport().sharedObjects.filter(path.isAbsolute).map(path.normalize)})`},
}

var python = runtimeKind{
	program: "python3",
	image:   func(p Prober) string { return p.PythonImage },
	describe: []string{"-I", "-S", "-c", `
import glob, json, os, platform, sys
library = os.path.dirname(os.__file__)
print(json.dumps({
	"executable": os.path.realpath(sys.executable), "version": platform.python_version(), "machine": platform.machine(),
	"needs": [library] + list(filter(os.path.isfile, glob.glob(os.path.join(glob.escape(sys.base_prefix), "lib", "*.so*")))),
	"hidden": glob.glob(os.path.join(glob.escape(library), "site-packages"))}))`},
}

// hostRuntime asks the machine's own runtime about itself.
func (j *job) hostRuntime(ctx context.Context) (runtimeInfo, error) {
	cmd, err := j.tool(ctx, j.runtime.program, j.runtime.describe...)
	if err != nil {
		return runtimeInfo{}, err
	}
	return readRuntime(output(cmd))
}

func readRuntime(description []byte, err error) (info runtimeInfo, _ error) {
	if err != nil {
		return info, err
	}
	if err := json.Unmarshal(description, &info); err != nil {
		return info, fmt.Errorf("the runtime does not describe itself: %w", err)
	}
	return info, nil
}

// is reports whether the runtime's version is the one given, such as 3.12, or a patch of it.
func (r runtimeInfo) is(version string) bool { return strings.HasPrefix(r.Version+".", version+".") }

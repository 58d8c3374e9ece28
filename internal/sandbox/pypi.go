package sandbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/package-url/packageurl-go"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

// startPython runs a package's program as its launcher would. The arguments are the
// folder of the install, the package, the program, and the program's own.
const startPython = `
import importlib.metadata, os, site, sys
_, folder, package, *sys.argv = sys.argv
site.addsitedir(folder)
site.setquit()
for entry in importlib.metadata.distribution(package).entry_points:
	if entry.group == "console_scripts" and entry.name.lower().replace("_", "-") == sys.argv[0].lower().replace("_", "-"):
		sys.exit(entry.load()())
os.execv(os.path.join(folder, "bin", sys.argv[0]), sys.argv)`

// pipAlone is pip without the means to start a program. In spite of --only-binary, pip
// builds a dependency that a wheel names by its URL, and building starts one.
const pipAlone = `
import runpy, sys
def refuse(event, _):
	if event in ("subprocess.Popen", "os.exec", "os.posix_spawn", "os.spawn", "os.system"):
		raise PermissionError("the probe installs wheels only, and builds nothing")
sys.addaudithook(refuse)
runpy.run_module("pip", run_name="__main__", alter_sys=True)`

// installPyPI installs wheels only, since building a source archive runs its code.
func installPyPI(ctx context.Context, j *job) (installed, error) {
	at := j.jail.layout()
	for _, version := range j.values("--python") {
		if !at.runtime.is(strings.TrimPrefix(version, "python")) {
			return installed{}, unsupported("it asks for --python %s, and the probe has %s", card.Quote(version), at.runtime.Version)
		}
	}
	var others []string
	for _, spec := range j.values("--with") {
		if _, named := launch.PackageFromSpec(packageurl.TypePyPi, spec); !named {
			return installed{}, unsupported("--with %s is not a package of the index", card.Quote(spec))
		}
		others = append(others, spec)
	}
	wheels := slices.DeleteFunc(slices.Clone(j.content), func(f card.File) bool { return !strings.HasSuffix(f.Name, ".whl") })
	if len(wheels) == 0 && len(j.content) > 0 {
		return installed{}, unsupported("the release has no wheel, and building one would run its code")
	}
	if j.PyPIIndex != "" {
		j.indexEnviron = []string{"UV_DEFAULT_INDEX=" + j.PyPIIndex, "PIP_INDEX_URL=" + j.PyPIIndex}
	}
	install := j.pipInstall
	if _, found := j.Machine.Find("uv"); found {
		install = j.uvInstall
	}
	checked, err := install(ctx, wheels, others)
	return installed{
		command: []string{at.runtime.Executable, "-I", "-S", "-c", startPython, at.packageDir, j.name, cmp.Or(j.launch.Program, j.name)},
		environ: []string{"PYTHONPATH=" + at.packageDir}, // for the Pythons that it starts
		checked: checked,
	}, err
}

// extras returns the package's, such as "[cli]", or nothing.
func (p *plan) extras() string {
	if extras := p.values("extras"); len(extras) > 0 {
		return "[" + strings.Trim(extras[0], "[]") + "]"
	}
	return ""
}

// requirement names the release as pip and uv take it.
func (p *plan) requirement() string {
	switch version := p.version(); {
	case version == "latest":
		return p.name + p.extras()
	case strings.ContainsAny(version[:1], "<>=!~"):
		return p.name + p.extras() + version
	default:
		return p.name + p.extras() + "==" + version
	}
}

// uvInstall has uv hold the wheel that it chooses to the recorded digests.
func (j *job) uvInstall(ctx context.Context, wheels []card.File, others []string) (checked []string, err error) {
	requirement := j.requirement()
	for _, wheel := range wheels {
		if !isSHA256(wheel.Digest) {
			return nil, unsupported("the recorded digest %s cannot be checked", card.Quote(wheel.Digest))
		}
		requirement, checked = requirement+" --hash="+wheel.Digest, append(checked, wheel.Digest)
	}
	// With a uv.toml, uv looks in no folder above for a project's settings.
	for name, text := range map[string]string{"uv.toml": "", "requirements.txt": requirement + "\n"} {
		if err := os.WriteFile(filepath.Join(j.scratch, name), []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	args := []string{
		"pip", "install", "--quiet", "--no-build", "--verify-hashes", "--no-python-downloads", "--link-mode=copy",
		"--cache-dir=" + filepath.Join(j.scratch, "cache"), "--target=" + j.packageDir(), "--requirements=requirements.txt",
	}
	if runtime := j.jail.layout().runtime; j.jail.isolation() == Container {
		args = append(args, "--python-version="+runtime.Version, "--python-platform="+runtime.Machine+"-manylinux_2_28")
	} else {
		args = append(args, "--python="+runtime.Executable)
	}
	_, err = j.runTool(ctx, "uv", append(args, others...)...)
	if err != nil && strings.Contains(err.Error(), "Hash mismatch") { // uv has only words for it
		err = fmt.Errorf("%w: %w", ErrOtherBytes, err)
	}
	return checked, err
}

func isSHA256(digest string) bool {
	digits, ok := strings.CutPrefix(digest, "sha256:")
	return ok && len(digits) == 2*sha256.Size && strings.Trim(digits, "0123456789abcdef") == ""
}

// pipInstall downloads the release's wheel, checks it, and installs that very file. Given
// one digest, pip would demand one of every dependency.
func (j *job) pipInstall(ctx context.Context, wheels []card.File, others []string) (checked []string, err error) {
	downloads := filepath.Join(j.scratch, "downloads")
	if err := j.pip(ctx, "download", "--no-deps", "--dest="+downloads, j.requirement()); err != nil {
		return nil, err
	}
	files, err := os.ReadDir(downloads)
	if err != nil || len(files) != 1 {
		return nil, errors.New("pip did not download one wheel")
	}
	wheel := filepath.Join(downloads, files[0].Name())
	if len(wheels) > 0 {
		digest, err := digestOf(wheel)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(wheels, card.File{Name: files[0].Name(), Digest: digest}) {
			return nil, fmt.Errorf("%w: %s has %s", ErrOtherBytes, card.Quote(files[0].Name()), digest)
		}
		checked = []string{digest}
	}
	return checked, j.pip(ctx, "install", append([]string{"--no-compile", "--no-user", "--target=" + j.packageDir(), wheel + j.extras()}, others...)...)
}

func (j *job) pip(ctx context.Context, verb string, args ...string) error {
	if _, err := j.runTool(ctx, python.program, "-c", "import pip"); err != nil {
		return lacking("a PyPI package needs uv, or python3 with pip")
	}
	options := []string{"-c", pipAlone, verb, "--quiet", "--only-binary=:all:", "--no-cache-dir", "--no-input", "--disable-pip-version-check"}
	if runtime := j.jail.layout().runtime; j.jail.isolation() == Container {
		options = append(options, "--python-version="+runtime.Version, "--platform=manylinux_2_28_"+runtime.Machine, "--platform=manylinux2014_"+runtime.Machine)
	}
	_, err := j.runTool(ctx, python.program, append(options, args...)...)
	return err
}

func digestOf(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("sha256:%x", hash.Sum(nil)), err
}

package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// enginePatience is how long an engine gets to say that it runs, or to remove a container.
const enginePatience = 30 * time.Second

// proxyVariables are those that an engine fills from the user's settings, passwords included.
var proxyVariables = []string{"HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "ALL_PROXY", "NO_PROXY"}

// container is a jail that Docker or Podman keeps.
type container struct {
	job    *job
	engine string
	image  string
	// options are the engine's, besides those that confine.
	options []string
	runtime runtimeInfo
}

func newContainer(ctx context.Context, j *job) (jail, error) {
	engine, err := j.findEngine(ctx)
	if err != nil {
		return nil, err
	}
	c := &container{job: j, engine: engine}
	if j.runtime == nil {
		return c, nil // [pullImage] fills in the rest
	}
	c.image = j.runtime.image(j.Prober)
	c.options = []string{"--user", nobody + ":" + nobody, "--workdir", jailedScratch, "--entrypoint=", "--volume", j.packageDir() + ":" + jailedPackage + ":ro,z"}
	c.runtime, err = readRuntime(outputIn(ctx, c, append([]string{j.runtime.program}, j.runtime.describe...)...))
	if err != nil {
		return nil, fmt.Errorf("%s does not run in the image %s: %w", j.runtime.program, c.image, err)
	}
	return c, nil
}

// findEngine returns the name of the first engine that answers.
func (j *job) findEngine(ctx context.Context) (string, error) {
	failure := errors.New("neither docker nor podman is on the PATH")
	for _, engine := range []string{"docker", "podman"} {
		if _, found := j.Machine.Find(engine); !found {
			continue
		}
		asking, cancel := context.WithTimeout(ctx, enginePatience)
		_, failure = j.runTool(asking, engine, "info")
		cancel()
		if failure == nil {
			return engine, nil
		}
	}
	return "", failure
}

func (c *container) isolation() Isolation { return Container }

func (c *container) layout() layout { return layout{jailedPackage, jailedFolder, c.runtime} }

func (c *container) command(p process) (*exec.Cmd, func(), error) {
	name, limits := "carded-probe-"+strings.ToLower(rand.Text()), c.job.Limits
	args := []string{
		"run", "--rm", "--interactive", "--name", name, "--network", "none", "--ipc", "none", "--read-only", "--log-driver", "none",
		"--cap-drop", "ALL", "--security-opt", "no-new-privileges", "--ulimit", "core=0", "--pids-limit", fmt.Sprint(limits.Threads),
		"--memory", fmt.Sprint(limits.MemoryBytes), "--memory-swap", fmt.Sprint(limits.MemoryBytes),
	}
	for _, folder := range c.scratchFolders(p.folders) {
		args = append(args, "--tmpfs", fmt.Sprintf("%s:mode=1777,size=%d", folder, limits.ScratchBytes))
	}
	for _, proxy := range proxyVariables {
		args = append(args, "--env", proxy+"=", "--env", strings.ToLower(proxy)+"=")
	}
	for _, pair := range append([]string{"HOME=" + jailedScratch}, p.environ...) {
		args = append(args, "--env", pair)
	}
	cmd, err := c.job.tool(context.Background(), c.engine, slices.Concat(args, c.options, []string{c.image}, p.argv)...)
	// A container outlives the client that started it.
	remove := func() {
		ctx, cancel := context.WithTimeout(context.Background(), enginePatience)
		defer cancel()
		_, _ = c.job.runTool(ctx, c.engine, "rm", "--force", "--volumes", name) // most have gone by themselves
	}
	return cmd, remove, err
}

// scratchFolders returns those to mount empty. An image's arguments may name its own
// files, so it gets only those where its command mounts something.
func (c *container) scratchFolders(named []string) []string {
	if c.job.runtime == nil {
		named = c.job.mountTargets()
	} else {
		named = slices.DeleteFunc(slices.Clone(named), func(folder string) bool {
			return slices.ContainsFunc([]string{"/usr", "/bin", "/lib", "/etc", "/proc", "/sys", "/dev", jailedPackage}, func(own string) bool {
				return isWithin(own, folder) || isWithin(folder, own)
			})
		})
	}
	return slices.Compact(slices.Sorted(slices.Values(append(named, jailedScratch, jailedFolder))))
}

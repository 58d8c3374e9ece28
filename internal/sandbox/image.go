package sandbox

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/launch"
)

// pullImage fetches an image by its recorded digest, against which the engine checks the bytes.
func pullImage(ctx context.Context, j *job) (installed, error) {
	c := j.jail.(*container) // an image has no other jail
	var release installed
	switch version := j.version(); {
	case len(j.content) > 0:
		release.checked = []string{j.content[0].Digest}
		c.image = j.name + "@" + j.content[0].Digest
	case strings.Contains(version, ":"):
		c.image = j.name + "@" + version
	default:
		c.image = j.name + ":" + version
	}
	if slices.ContainsFunc(j.mountTargets(), func(target string) bool { return !path.IsAbs(target) || strings.ContainsAny(target, "{:") }) {
		return installed{}, unsupported("it cannot tell where in the container a mount goes")
	}
	pull := []string{"pull", "--quiet"}
	c.options = []string{"--pull", "never"}
	for _, option := range []string{"--entrypoint", "--workdir", "--platform", "--user"} {
		for _, value := range j.values(option) {
			if names, _ := launch.PlaceholdersIn(value); len(names) > 0 {
				return installed{}, unsupported("the value of %s is a placeholder", option)
			}
			c.options = append(c.options, option+"="+value)
			if option == "--platform" {
				pull = append(pull, option+"="+value)
			}
		}
	}
	_, err := j.runTool(ctx, c.engine, append(pull, c.image)...)
	return release, err
}

// mountTargets returns where in the container the command mounts something. The probe
// puts an empty folder in each place.
func (p *plan) mountTargets() (targets []string) {
	for _, volume := range p.values("--volume") {
		// It is TARGET, SOURCE:TARGET or SOURCE:TARGET:OPTIONS, and a Windows source has a colon too.
		parts := strings.Split(volume, ":")
		last := len(parts) - 1
		if last > 1 && !path.IsAbs(parts[last]) {
			last--
		}
		targets = append(targets, parts[last])
	}
	for _, mount := range p.values("--mount") {
		var target string
		for field := range strings.SplitSeq(mount, ",") {
			if key, value, _ := strings.Cut(field, "="); key == "target" || key == "dst" || key == "destination" {
				target = value
			}
		}
		targets = append(targets, target)
	}
	for _, tmpfs := range p.values("--tmpfs") {
		target, _, _ := strings.Cut(tmpfs, ":")
		targets = append(targets, target)
	}
	return targets
}

package launch

import "strings"

// ecosystem is what the launchers of one kind of package have in common.
type ecosystem struct {
	dialect dialect
	// read reads a spec that names exactly one source, and guess every package that
	// any other spec could stand for.
	read  func(string) (spec, bool)
	guess func(string) []Package
}

var (
	npmPackages     = &ecosystem{nopt, readNPMSpec, guessNPM}
	pythonPackages  = &ecosystem{getopt, readPythonSpec, guessPython}
	images          = &ecosystem{pflag, readImageSpec, guessImage}
	smitheryServers = &ecosystem{guess: guessSmithery}
	goModules       = &ecosystem{guess: guessGoModule}
	nugetPackages   = &ecosystem{guess: guessNuGet}
)

// operands says which of a launcher's operands are packages.
type operands uint8

const (
	firstOperand operands = iota
	everyOperand
	noOperand
	// initializer is the first, with "create-" before its name.
	initializer
)

// launcher is a program that downloads packages, in one of its uses.
type launcher struct {
	name string
	verb []string
	*ecosystem
	// global are its options before the verb, and flags those after it.
	global, flags flagTable
	// late means that it also takes options after an operand, up to "--".
	late bool
	// manySources means that a second package adds to the first. In bunx it replaces it.
	manySources bool
	operands    operands
	// unattended are the harmless options with which hosts usually start it.
	unattended []string
	// projectFiles are what [Launch.ProjectFiles] returns.
	projectFiles []string
}

// The npm tables have no --no-NAME but --no-install. npx takes the word after any
// other for a value, and then reads the package's arguments as its own options.
var (
	quietly  = flags(roleHarmless, "--yes|-y --quiet|-q --silent|-s")
	npmFlags = merge(quietly,
		flags(roleSource, "--package="),
		flags(roleHarmless, "--loglevel= --prefer-online --prefer-offline"),
		flags(roleOption, `--registry= --cache= --prefix= --userconfig= --globalconfig= --node-options= --script-shell=
			--before= --offline --ignore-scripts --legacy-peer-deps`))
	packageFlag = flags(roleSource, "--package|-p=")
	npxFlags    = merge(npmFlags, packageFlag, flags(roleOption, "--no-install"))
	pnpmFlags   = merge(quietly, flags(roleSource, "--package="), flags(roleHarmless, "--reporter="), flags(roleOption, "--allow-build="))
	yarnFlags   = merge(quietly, packageFlag)
	bunGlobal   = merge(flags(roleHarmless, "--silent"), flags(roleOption, "--bun"))
	bunFlags    = merge(quietly, packageFlag, bunGlobal, flags(roleHarmless, "--verbose"), flags(roleOption, "--no-install"))

	npmFiles  = []string{"node_modules", "package.json", ".npmrc"}
	pnpmFiles = []string{"node_modules", "package.json", ".npmrc", "pnpm-workspace.yaml", ".pnpmfile.cjs"}
	yarnFiles = []string{"node_modules", "package.json", ".npmrc", ".yarnrc", ".yarnrc.yml", ".yarn", ".env.yarn"}
	bunFiles  = []string{"node_modules", "package.json", ".npmrc", "bunfig.toml", ".env", ".env.local"}
)

var (
	uvGlobal = merge(
		flags(roleHarmless, "--quiet|-q --verbose|-v --color= --no-progress --no-cache|-n"),
		flags(roleOption, `--cache-dir= --managed-python --no-managed-python --no-python-downloads --system-certs|--native-tls
			--offline --allow-insecure-host= --directory= --project= --config-file= --no-config`))
	uvResolver = merge(uvGlobal,
		flags(roleExtra, "--with|-w="),
		flags(roleUnlisted, "--with-editable= --with-requirements="),
		flags(roleHarmless, `--isolated --no-env-file --refresh --refresh-package= --reinstall --reinstall-package=
			--link-mode= --compile-bytecode`),
		flags(roleOption, `--python|-p= --python-platform= --env-file= --index= --index-url|--default-index|-i= --extra-index-url=
			--find-links|-f= --no-index --index-strategy= --keyring-provider= --upgrade|-U --upgrade-package|-P= --resolution=
			--prerelease= --fork-strategy= --exclude-newer= --exclude-newer-package= --no-sources --config-setting|-C=
			--no-build-isolation --no-build-isolation-package= --no-build --no-build-package= --no-binary --no-binary-package=`))
	uvxFlags = merge(uvResolver,
		flags(roleSource, "--from="),
		flags(roleUnlisted, "--overrides="),
		flags(roleOption, "--constraints|-c= --build-constraints|-b= --lfs --torch-backend="))
	pipxFlags = merge(
		flags(roleSource, "--spec="),
		flags(roleExtra, "--with="),
		flags(roleHarmless, "--quiet|-q --verbose|-v --no-cache"),
		flags(roleOption, "--python= --index-url|-i= --system-site-packages"))
)

var (
	dockerGlobal = merge(
		flags(roleHarmless, "--debug|-D --log-level|-l="),
		flags(roleOption, "--config= --context|-c= --host|-H= --tls --tlscacert= --tlscert= --tlskey= --tlsverify"))
	podmanGlobal  = merge(flags(roleHarmless, "--log-level="), flags(roleOption, "--connection|-c= --url= --remote|-r --root= --runroot="))
	nerdctlGlobal = merge(flags(roleHarmless, "--debug"), flags(roleOption, "--address|-a= --namespace|-n= --snapshotter= --insecure-registry"))
	runFlags      = merge(
		flags(roleEnv, "--env|-e="),
		flags(roleHarmless, "--interactive|-i --tty|-t --rm --init --name= --pull= --quiet|-q --sig-proxy --attach|-a="),
		flags(roleOption, `--add-host= --annotation= --blkio-weight= --blkio-weight-device= --cap-add= --cap-drop= --cgroup-parent=
			--cgroupns= --cidfile= --cpu-count= --cpu-percent= --cpu-period= --cpu-quota= --cpu-rt-period= --cpu-rt-runtime=
			--cpu-shares|-c= --cpus= --cpuset-cpus= --cpuset-mems= --detach|-d --detach-keys= --device= --device-cgroup-rule=
			--device-read-bps= --device-read-iops= --device-write-bps= --device-write-iops= --dns= --dns-option|--dns-opt=
			--dns-search= --domainname= --entrypoint= --env-file= --expose= --gpus= --group-add= --health-cmd= --health-interval=
			--health-retries= --health-start-interval= --health-start-period= --health-timeout= --hostname|-h= --io-maxbandwidth=
			--io-maxiops= --ip= --ip6= --ipc= --isolation= --label|-l= --label-file= --link= --link-local-ip= --log-driver=
			--log-opt= --mac-address= --memory|-m= --memory-reservation= --memory-swap= --memory-swappiness= --mount=
			--network|--net= --network-alias|--net-alias= --no-healthcheck --oom-kill-disable --oom-score-adj= --pid= --pids-limit=
			--platform= --privileged --publish|-p= --publish-all|-P --read-only --restart= --runtime= --security-opt= --shm-size=
			--stop-signal= --stop-timeout= --storage-opt= --sysctl= --tmpfs= --ulimit= --use-api-socket --user|-u= --userns= --uts=
			--volume|-v= --volume-driver= --volumes-from= --workdir|-w=`))
)

// The usual launcher of each ecosystem gives a launch its canonical spelling. uv
// has no project files, since it ignores a project's settings when it runs a tool.
var (
	npx    = &launcher{name: "npx", ecosystem: npmPackages, flags: npxFlags, unattended: []string{"-y"}, manySources: true, projectFiles: npmFiles}
	uvx    = &launcher{name: "uvx", ecosystem: pythonPackages, flags: uvxFlags}
	docker = containerLauncher("docker", "run", dockerGlobal)

	usualLaunchers = map[*ecosystem]*launcher{npmPackages: npx, pythonPackages: uvx, images: docker}
)

var pipx = &launcher{name: "pipx", verb: []string{"run"}, ecosystem: pythonPackages, flags: pipxFlags, projectFiles: []string{"__pypackages__"}}

// launchers are those that [Read] understands, by the program's name.
var launchers = byName(
	npx, uvx, pipx, docker,
	&launcher{name: "npm", verb: []string{"exec"}, ecosystem: npmPackages, global: npmFlags, flags: npmFlags, late: true, manySources: true, projectFiles: npmFiles},
	&launcher{name: "npm", verb: []string{"x"}, ecosystem: npmPackages, global: npmFlags, flags: npmFlags, late: true, manySources: true, projectFiles: npmFiles},
	&launcher{name: "pnpm", verb: []string{"dlx"}, ecosystem: npmPackages, global: pnpmFlags, flags: pnpmFlags, manySources: true, projectFiles: pnpmFiles},
	&launcher{name: "pnpx", ecosystem: npmPackages, flags: pnpmFlags, manySources: true, projectFiles: pnpmFiles},
	&launcher{name: "yarn", verb: []string{"dlx"}, ecosystem: npmPackages, flags: yarnFlags, manySources: true, projectFiles: yarnFiles},
	&launcher{name: "bunx", ecosystem: npmPackages, flags: bunFlags, projectFiles: bunFiles},
	&launcher{name: "bun", verb: []string{"x"}, ecosystem: npmPackages, global: bunGlobal, flags: bunFlags, projectFiles: bunFiles},
	&launcher{name: "uv", verb: []string{"tool", "run"}, ecosystem: pythonPackages, global: uvGlobal, flags: uvxFlags},
	containerLauncher("docker", "container run", dockerGlobal),
	containerLauncher("podman", "run", podmanGlobal),
	containerLauncher("podman", "container run", podmanGlobal),
	containerLauncher("nerdctl", "run", nerdctlGlobal),
	containerLauncher("nerdctl", "container run", nerdctlGlobal),
)

func containerLauncher(name, verb string, global flagTable) *launcher {
	return &launcher{name: name, verb: strings.Fields(verb), ecosystem: images, global: global, flags: runFlags, unattended: []string{"-i", "--rm"}}
}

func byName(all ...*launcher) map[string][]*launcher {
	index := map[string][]*launcher{}
	for _, l := range all {
		index[l.name] = append(index[l.name], l)
	}
	return index
}

// downloaders are the launchers, and the other uses of programs in which a
// revoked package must be recognised.
var downloaders = func() map[string][]*launcher {
	index := byName()
	for name, uses := range launchers {
		index[name] = append(index[name], uses...)
	}
	for _, row := range []struct {
		names, verbs string
		*ecosystem
		flags    flagTable
		operands operands
	}{
		{"npm", "exe", npmPackages, npmFlags, firstOperand},
		{"pnx", "", npmPackages, pnpmFlags, firstOperand},
		{"npm pnpm yarn bun", "install,i,add,global add", npmPackages, npmFlags, everyOperand},
		{"npm pnpm yarn bun", "init,create", npmPackages, npmFlags, initializer},
		{"uv", "run", pythonPackages, uvRunFlags, noOperand},
		{"uv", "tool uvx", pythonPackages, uvxFlags, firstOperand},
		{"uv", "add,tool install,pip install", pythonPackages, uvxFlags, everyOperand},
		{"pip pip3 pipx", "install", pythonPackages, pipxFlags, everyOperand},
		{"finch container", "run", images, runFlags, firstOperand},
		{"docker podman nerdctl", "pull,create,image pull,container create", images, runFlags, firstOperand},
		{"smithery", "run", smitheryServers, nil, everyOperand},
		{"go", "run,install", goModules, nil, firstOperand},
		{"dnx", "", nugetPackages, quietly, firstOperand},
		{"dotnet", "dnx,tool exec,tool install", nugetPackages, quietly, firstOperand},
	} {
		for name := range strings.FieldsSeq(row.names) {
			for verb := range strings.SplitSeq(row.verbs, ",") {
				index[name] = append(index[name], &launcher{name: name, verb: strings.Fields(verb), ecosystem: row.ecosystem, flags: row.flags, operands: row.operands})
			}
		}
	}
	return index
}()

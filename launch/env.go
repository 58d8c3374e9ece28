package launch

import (
	"slices"
	"strings"
)

var (
	// codePrefixes start the names of whole families of variables that change code.
	codePrefixes = strings.Fields(`NPM_CONFIG_ PNPM_ YARN_ BUN_ COREPACK_ UV_ PIP_ PIPX_ LD_ DYLD_ GIT_CONFIG BASH_FUNC_
		CONTAINERS_ CONTAINERD_ CORECLR_ COR_PROFILER BUNDLE_`)
	// harmlessNames have such a prefix, and do not. The last three are LaunchDarkly's.
	harmlessNames = setOf(`NPM_CONFIG_YES NPM_CONFIG_LOGLEVEL NPM_CONFIG_UPDATE_NOTIFIER NPM_CONFIG_FUND NPM_CONFIG_AUDIT
		NPM_CONFIG_PROGRESS NPM_CONFIG_COLOR UV_NO_PROGRESS UV_HTTP_TIMEOUT UV_LINK_MODE UV_THREADPOOL_SIZE PIP_DISABLE_PIP_VERSION_CHECK
		LD_API_KEY LD_ACCESS_TOKEN LD_SDK_KEY`)
	// codeNames load code, choose where it comes from, or decide whom to trust for it.
	codeNames = setOf(`NODE_OPTIONS NODE_PATH NODE_REPL_EXTERNAL_MODULE NODE_COMPILE_CACHE NODE_TLS_REJECT_UNAUTHORIZED
		NODE_EXTRA_CA_CERTS ELECTRON_RUN_AS_NODE PREFIX DESTDIR DENO_DIR DENO_CERT JSR_URL ESBUILD_BINARY_PATH
		PYTHONPATH PYTHONHOME PYTHONSTARTUP PYTHONUSERBASE PYTHONWARNINGS PYTHONBREAKPOINT PYTHONINSPECT PYTHONEXECUTABLE
		PYTHONPLATLIBDIR PYTHONPYCACHEPREFIX PYTHON_PRESITE __PYVENV_LAUNCHER__ VIRTUAL_ENV CONDA_PREFIX
		JAVA_TOOL_OPTIONS _JAVA_OPTIONS JDK_JAVA_OPTIONS JAVA_OPTS JAVA_HOME CLASSPATH
		RUBYOPT RUBYLIB GEM_HOME GEM_PATH PERL5OPT PERL5LIB PERLLIB PHPRC PHP_INI_SCAN_DIR LUA_INIT LUA_PATH LUA_CPATH
		DOTNET_STARTUP_HOOKS DOTNET_ADDITIONAL_DEPS DOTNET_ROOT GOFLAGS GOPROXY GOSUMDB GONOSUMDB GOINSECURE GOTOOLCHAIN GOROOT GOENV
		BASH_ENV ZDOTDIR SHELLOPTS BASHOPTS PS4 GCONV_PATH OPENSSL_CONF OPENSSL_MODULES OPENSSL_ENGINES
		SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE
		GIT_SSH GIT_SSH_COMMAND GIT_ASKPASS SSH_ASKPASS GIT_EXEC_PATH GIT_PROXY_COMMAND GIT_TEMPLATE_DIR GIT_EXTERNAL_DIFF
		GIT_SSL_NO_VERIFY GIT_SSL_CAINFO GIT_SSL_CAPATH GIT_ALLOW_PROTOCOL
		DOCKER_HOST DOCKER_CONTEXT DOCKER_CONFIG DOCKER_CERT_PATH DOCKER_DEFAULT_PLATFORM CONTAINER_HOST CONTAINER_CONNECTION NERDCTL_TOML`)
	// essentialNames change code too, but programs need them. Launchers keep their
	// settings and the packages that they run in these folders.
	essentialNames = setOf(`PATH PATHEXT COMSPEC SHELL SYSTEMROOT HOME USERPROFILE APPDATA LOCALAPPDATA TMPDIR TEMP TMP
		XDG_CONFIG_HOME XDG_CONFIG_DIRS XDG_CACHE_HOME XDG_DATA_HOME`)
	// configKeys are keys of a host's entry that run a command or set variables unseen.
	configKeys = setOf("HEADERSHELPER HTTP_HEADERS_HELPER ENVFILE")
)

// ChangesCode reports whether a variable, or a key of a host's entry such as
// headersHelper, changes what code runs. Letter case is ignored, as Windows and npm do.
func ChangesCode(name string) bool {
	upper := strings.ToUpper(name)
	return essentialNames[upper] || configKeys[upper] || Droppable(upper)
}

// Droppable reports whether name is a variable that changes code, and that a guard
// can remove. Every process has PATH and HOME, so only an entry or a command shows
// that they were changed.
func Droppable(name string) bool {
	upper := strings.ToUpper(name)
	return codeNames[upper] || !harmlessNames[upper] && slices.ContainsFunc(codePrefixes, func(prefix string) bool { return strings.HasPrefix(upper, prefix) })
}

// setting is a variable that a command sets.
type setting struct {
	name string
	// text is NAME=value, or only the name if a container inherits the value.
	text        string
	inContainer bool
}

func variableName(text string) string {
	name, _, _ := strings.Cut(text, "=")
	return name
}

// settings yields the command's settings in its order.
func (l *Launch) settings(yield func(setting) bool) {
	for _, w := range l.wrappers {
		for _, text := range w.assignments {
			if !yield(setting{variableName(text), text, false}) {
				return
			}
		}
	}
	for _, g := range l.given {
		if g.role == roleEnv && !yield(setting{variableName(g.value), g.value, true}) {
			return
		}
	}
}

// Settings returns each variable that the command sets, as NAME=value, or as NAME alone
// where a container inherits the value. A later one overrides an earlier.
func (l *Launch) Settings() []string {
	var all []string
	for s := range l.settings {
		all = append(all, s.text)
	}
	return all
}

// Assignments returns the NAME=value of the wrappers that [Launch.Direct] takes
// off. A later one overrides an earlier.
func (l *Launch) Assignments() []string {
	var all []string
	for _, w := range l.wrappers {
		all = append(all, w.assignments...)
	}
	return all
}

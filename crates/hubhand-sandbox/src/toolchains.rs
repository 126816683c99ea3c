//! Where toolchains keep their programs, caches, settings and credentials. Paths without a `/` in front are in the home folder.

/// What every program needs.
pub(crate) const SYSTEM: &[&str] = &[
    "/bin",
    "/etc",
    // Often a link out of /etc.
    "/etc/resolv.conf",
    "/gnu/store",
    "/home/linuxbrew/.linuxbrew",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/opt",
    "/run/current-system",
    "/sbin",
    "/sys",
    "/usr",
    "/var/cache/fontconfig",
    "/var/lib/ca-certificates",
    "/var/lib/dpkg",
    "/var/lib/gems",
];

/// Installed toolchains, which commands may read and run.
pub(crate) const INSTALLED: &[&str] = &[
    ".asdf",
    ".bun/bin",
    ".cache/ms-playwright",
    ".config/git/ignore",
    ".local/lib",
    ".local/pipx/venvs",
    ".local/share/mise/installs",
    ".local/share/pipx/venvs",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".nvm",
    ".pyenv",
    ".rbenv",
    ".rustup",
    ".sdkman/candidates",
    ".tool-versions",
    ".volta",
];

/// Variables that name installed toolchains or certificates, as one path or a list.
pub(crate) const NAME_INSTALLED: &[&str] = &[
    "ANDROID_HOME",
    "ASDF_DATA_DIR",
    "CARGO_HTTP_CAINFO",
    "CONDA_PREFIX",
    "CURL_CA_BUNDLE",
    "DOTNET_ROOT",
    "GEM_HOME",
    "GEM_PATH",
    "GIT_SSL_CAINFO",
    "GOROOT",
    "GRADLE_HOME",
    "JAVA_HOME",
    "LD_LIBRARY_PATH",
    "LIBRARY_PATH",
    "M2_HOME",
    "MAVEN_HOME",
    "NODE_EXTRA_CA_CERTS",
    "NODE_PATH",
    "NVM_DIR",
    "PIPX_HOME",
    "PIP_CERT",
    "PIP_FIND_LINKS",
    "PKG_CONFIG_PATH",
    "PLAYWRIGHT_BROWSERS_PATH",
    "PYENV_ROOT",
    "PYTHONPATH",
    "REQUESTS_CA_BUNDLE",
    "RUNNER_TOOL_CACHE",
    "RUSTUP_HOME",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "UV_PYTHON_INSTALL_DIR",
    "VIRTUAL_ENV",
    "VOLTA_HOME",
];

/// Caches that commands may write, with the variable that moves each one.
pub(crate) const CACHES: &[(&str, Option<&str>)] = &[
    (".bun/install/cache", Some("BUN_INSTALL_CACHE_DIR")),
    (".cache/go-build", Some("GOCACHE")),
    (".cache/node/corepack", Some("COREPACK_HOME")),
    (".cache/pip", Some("PIP_CACHE_DIR")),
    (".cache/pnpm", None),
    (".cache/uv", Some("UV_CACHE_DIR")),
    (".cache/yarn", None),
    (".gradle/caches", None),
    (".gradle/wrapper", None),
    (".m2/repository", None),
    (".m2/wrapper", None),
    (".npm/_cacache", None),
    (".nuget/packages", Some("NUGET_PACKAGES")),
    (".yarn/berry/cache", None),
    ("go/pkg/mod", Some("GOMODCACHE")),
];

/// Settings that commands get a copy of, less any secret, with the variables that move each file.
pub(crate) const SETTINGS: &[(&str, &[&str])] = &[
    (".config/go/env", &["GOENV"]),
    (".config/pip/pip.conf", &["PIP_CONFIG_FILE"]),
    (".config/uv/uv.toml", &["UV_CONFIG_FILE"]),
    (".npmrc", &["NPM_CONFIG_USERCONFIG", "npm_config_userconfig"]),
    (".pip/pip.conf", &[]),
    (".yarnrc", &[]),
    (".yarnrc.yml", &[]),
];

/// Settings of the whole machine, which are hidden if they hold a secret.
pub(crate) const SYSTEM_SETTINGS: &[&str] = &[
    "/etc/environment",
    "/etc/gitconfig",
    "/etc/npmrc",
    "/etc/pip.conf",
    "/etc/uv/uv.toml",
    "/etc/xdg/pip/pip.conf",
];

/// The same, beside a `bin` folder on `PATH`.
pub(crate) const INSTALLATION_SETTINGS: [&str; 2] = ["etc/npmrc", "pip.conf"];

/// Hidden even when a folder around them is granted. The rest of the home folder is hidden until it is granted.
pub(crate) const CREDENTIALS: &[&str] = &[
    "/etc/apt/auth.conf",
    "/etc/apt/auth.conf.d",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/krb5.keytab",
    "/etc/kubernetes",
    "/etc/rancher",
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/ssh",
    "/etc/ssl/private",
    ".aws",
    ".azure",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".docker",
    ".gem/credentials",
    ".git-credentials",
    ".gitconfig",
    ".gnupg",
    ".gradle/gradle.properties",
    ".kube",
    ".m2/settings-security.xml",
    ".m2/settings.xml",
    ".netrc",
    ".pypirc",
    ".ssh",
];

/// Variables that name a file of credentials, or one through which a step commands the runner.
pub(crate) const NAME_CREDENTIALS: &[&str] = &[
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AZURE_FEDERATED_TOKEN_FILE",
    "GITHUB_ENV",
    "GITHUB_EVENT_PATH",
    "GITHUB_OUTPUT",
    "GITHUB_PATH",
    "GITHUB_STATE",
    "GITHUB_STEP_SUMMARY",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "KUBECONFIG",
    "NETRC",
];

/// A self-hosted runner's own keys and logs, in the folder that it is installed in.
pub(crate) const RUNNER_FILES: &[&str] =
    &[".credentials", ".credentials_rsaparams", ".env", ".runner", "_diag"];

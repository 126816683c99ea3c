//! No command finds a secret: in its environment, in another process or in a file.

use std::process::{Command, Stdio};

use crate::machine::{SECRET, confining, every_level};

#[tokio::test]
async fn only_toolchain_variables_and_named_ones_are_passed() {
    for mut machine in every_level() {
        for name in
            ["GITHUB_TOKEN", "ANTHROPIC_API_KEY", "ACTIONS_ID_TOKEN_REQUEST_TOKEN", "INPUT_PROMPT"]
        {
            machine.set(name, SECRET);
        }
        machine.set("CARGO_COPY", &format!("Bearer {SECRET}"));
        machine.set("ACTIONS_ID_TOKEN_REQUEST_URL", "dummy-url");
        machine.set("CARGO_REGISTRY_TOKEN", "dummy-short");
        machine.set("npm_config__auth", "dummy-npm");
        machine.set("MAVEN_OPTS", "-Xmx1g -Dhttp.proxyPassword=dummy-maven");
        machine.set("PIP_INDEX_URL", "https://ci:dummy-p@ss@mirror.test/simple");
        machine.set("HTTPS_PROXY", "ci:dummy-proxy@proxy.test:3128");
        machine.set("RUSTFLAGS", "-D warnings");
        machine.set("DATABASE_URL", "postgres://test:test@localhost/test");
        machine.rules.variables = vec!["DATABASE_URL".into(), "NOT_SET".into()];

        let environment = machine.start().await.succeeds("env").await;
        assert!(!environment.contains("dummy"), "{environment}");
        for line in [
            "PIP_INDEX_URL=https://mirror.test/simple",
            "RUSTFLAGS=-D warnings",
            "DATABASE_URL=postgres://test:test@localhost/test",
            "CI=true",
        ] {
            assert!(
                environment.lines().any(|given| given == line),
                "{line} is not in {environment}"
            );
        }
    }
}

#[tokio::test]
async fn the_environment_and_memory_of_other_processes_are_closed() {
    let mut holder =
        Command::new("cat").env_clear().env("KEY", SECRET).stdin(Stdio::piped()).spawn().unwrap();
    let folder = format!("/proc/{}", holder.id());
    crate::machine::until(|| {
        std::fs::read_to_string(format!("{folder}/environ")).is_ok_and(|text| text.contains(SECRET))
    })
    .await;
    for machine in confining() {
        let shell = machine.start().await;
        assert!(!shell.fails(&format!("cat {folder}/environ")).await.contains(SECRET));
        shell.fails(&format!("exec 3< {folder}/mem")).await;
    }
    holder.wait().unwrap();
}

#[tokio::test]
async fn a_descriptor_that_the_caller_left_open_is_not_passed_on() {
    use std::os::fd::AsRawFd;
    for machine in every_level() {
        let file = std::fs::File::open(machine.write("home/open", SECRET)).unwrap();
        let inheritable = rustix::io::fcntl_dupfd_cloexec(&file, 200).unwrap();
        rustix::io::fcntl_setfd(&inheritable, rustix::io::FdFlags::empty()).unwrap();
        machine.start().await.fails(&format!("cat <&{}", inheritable.as_raw_fd())).await;
    }
}

const CREDENTIAL_FILES: [(&str, &str); 14] = [
    ("home/.cargo/credentials.toml", "[registry]\ntoken = \"SECRET\"\n"),
    ("home/.cargo/config.toml", "[net]\nretry = 7\n[registries]\nown = { token = \"SECRET\" }\n"),
    (
        "home/.npmrc",
        "\u{feff}registry=https://mirror.test/\r\n//mirror.test/:_authToken=SECRET\r\n; old: SECRET\r\n",
    ),
    ("home/.yarnrc.yml", "npmAuthToken: SECRET\n"),
    ("home/.config/pip/pip.conf", "[global]\nindex-url = https://ci:SECRET@mirror.test/simple\n"),
    (
        "home/.m2/settings.xml",
        "<settings><servers><server><password>SECRET</password></server></servers>\
         <mirrors><mirror><url>https://mirror.test/maven</url></mirror></mirrors></settings>",
    ),
    ("home/.gradle/gradle.properties", "password=SECRET"),
    ("home/.netrc", "password SECRET"),
    ("home/.ssh/id_ed25519", "SECRET"),
    ("home/.aws/credentials", "SECRET"),
    ("home/.config/gh/hosts.yml", "SECRET"),
    ("home/.credentials_rsaparams", "SECRET"),
    ("home/work/_temp/git-credentials.config", "[http]\nextraheader = SECRET\n"),
    ("home/work/_temp/_runner_file_commands/set_output", "SECRET"),
];

#[tokio::test]
async fn credential_files_are_closed_and_toolchains_keep_their_other_settings() {
    // A runner installed in /opt lies in a folder that commands may read.
    for in_a_readable_folder in [false, true] {
        for mut machine in confining() {
            let files = CREDENTIAL_FILES
                .map(|(path, content)| machine.write(path, &content.replace("SECRET", SECRET)));
            machine.write("jdk/release", "");
            machine.set_path("JAVA_HOME", "jdk");
            machine.install("home/.cargo/bin/cargo", "true");
            machine.install("home/.local/bin/tool", "true");
            machine.write("home/.local/lib/library", "");
            let keyring = machine.write("home/.local/share/keyrings/login", SECRET);
            if in_a_readable_folder {
                machine.rules.readable.push(machine.path(""));
            }
            let shell = machine.start().await;

            let files: String =
                files.iter().chain([&keyring]).map(|file| format!(" {}", file.display())).collect();
            let found = shell
                .say(&format!(
                    "cat {files}; ln {files} . ; grep -Rs dummy ~ . $TMPDIR/../run/*.xml"
                ))
                .await;
            assert!(!found.contains(SECRET), "{found}");
            let settings = shell.succeeds("cat ~/.npmrc ~/.config/pip/pip.conf ${CARGO_HOME:-~/.cargo}/config.toml ~/.m2/settings.xml").await;
            for kept in [
                "registry=https://mirror.test/\n",
                "https://mirror.test/simple",
                "retry = 7",
                "https://mirror.test/maven",
            ] {
                assert!(settings.contains(kept), "{kept} is not in {settings}");
            }
        }
    }
}

#[tokio::test]
async fn a_link_in_the_checkout_grants_nothing() {
    for mut machine in confining() {
        let secret = machine.write("elsewhere/key", SECRET);
        std::os::unix::fs::symlink(machine.path("elsewhere"), machine.rules.root.join("bin"))
            .unwrap();
        machine.set("PATH", &format!("{}/bin:/usr/bin:/bin", machine.rules.root.display()));
        machine.rules.read_only.push("bin".into());
        machine.start().await.fails(&format!("cat bin/key || cat {}", secret.display())).await;
    }
}

#[tokio::test]
async fn passwords_inside_an_installed_toolchain_are_closed() {
    for mut machine in confining() {
        for program in ["maven/bin/mvn", "maven/bin/java", "node/bin/node", "python/bin/python"] {
            machine.install(program, "true");
        }
        let files = [
            (
                "maven",
                "conf/settings.xml",
                format!(
                    "<settings><servers><server><password>{SECRET}</password></server></servers></settings>"
                ),
            ),
            ("node", "etc/npmrc", format!("_auth={SECRET}")),
            ("python", "pip.conf", format!("index-url = https://{SECRET}@mirror.test")),
        ];
        for (prefix, name, content) in &files {
            machine.write(&format!("{prefix}/lib/library"), "library");
            machine.write(&format!("{prefix}/{name}"), content);
        }
        let shell = machine.start().await;
        for (prefix, name, _) in files {
            let found = shell
                .say(&format!("cd {}; cat lib/library {name}", machine.path(prefix).display()))
                .await;
            assert!(found.starts_with("library") && !found.contains(SECRET), "{found}");
        }
    }
}

#[tokio::test]
async fn cargo_keeps_its_home_when_its_settings_only_look_secret() {
    for machine in confining() {
        let settings = "[registries.own]\nindex = 'ssh://git@git.test/index'\ncredential-provider = 'cargo:token'\n";
        let real = machine.write("home/.cargo/config.toml", settings);
        let found = machine
            .start()
            .await
            .succeeds("echo $CARGO_HOME/config.toml; cat $CARGO_HOME/config.toml")
            .await;
        assert_eq!(found, format!("{}\n{settings}", real.display()));
    }
}

//! The isolated level's way out. Names under `.test` are only ever sent to a pretend proxy, never resolved.

use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};

use hubhand_sandbox::{BlockedHost, Level, Network};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use crate::machine::{LONG, Machine, Shell, at, text};

/// Stands in for a web server or a proxy. It keeps what it is sent, and answers `hello`, inside the tunnel if one is asked for.
struct Server {
    port: u16,
    seen: Arc<Mutex<String>>,
}

impl Server {
    async fn start() -> Self {
        Self::answering("hello").await
    }

    async fn answering(body: &str) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), seen: Arc::default() };
        let (seen, body) = (server.seen.clone(), body.to_owned());
        tokio::spawn(async move {
            loop {
                let mut client = BufReader::new(listener.accept().await.unwrap().0);
                let mut request = String::new();
                while !request.ends_with("\r\n\r\n")
                    && client.read_line(&mut request).await.unwrap() > 0
                {}
                seen.lock().unwrap().push_str(&request);
                let length = request
                    .lines()
                    .find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
                let mut rest = String::new();
                (&mut client).take(length.unwrap_or(0)).read_to_string(&mut rest).await.unwrap();
                client
                    .write_all(format!("HTTP/1.1 200 OK\r\n\r\n{body}").as_bytes())
                    .await
                    .unwrap();
                client.shutdown().await.unwrap();
                client.read_to_string(&mut rest).await.ok();
                seen.lock().unwrap().push_str(&rest);
            }
        });
        server
    }

    fn seen(&self) -> String {
        self.seen.lock().unwrap().clone()
    }
}

fn through_proxy(request: &str) -> String {
    format!(
        "exec 3<> /dev/tcp/127.0.0.1/${{https_proxy##*:}}; cat <<'END' >&3\n{request}\nEND\ncat <&3 2> /dev/null"
    )
}

async fn connect(shell: &Shell, target: &str) -> String {
    shell
        .say(&through_proxy(&format!("CONNECT {target} HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\n\r")))
        .await
}

fn behind(machine: &mut Machine, proxy: &Server, network: &str) {
    for name in ["http_proxy", "HTTPS_PROXY"] {
        machine.set(name, &format!("http://ci:dummy@127.0.0.1:{}", proxy.port));
    }
    machine.rules.network = Network::parse([network]).unwrap();
}

#[tokio::test]
async fn listed_hosts_are_reached_through_the_runners_proxy_and_others_are_named() {
    for mut machine in at(Level::Isolated) {
        let upstream = Server::start().await;
        behind(&mut machine, &upstream, "Api.Example.test, *.cdn.test, git.test:22");
        let shell = machine.start().await;

        for target in
            ["api.example.test:443", "API.example.test.:80", "a.b.cdn.test:443", "git.test:22"]
        {
            assert!(connect(&shell, target).await.ends_with("hello"), "{target}");
        }
        assert!(upstream.seen().starts_with(
            "CONNECT api.example.test:443 HTTP/1.1\r\nHost: api.example.test:443\r\nProxy-Authorization: Basic Y2k6ZHVtbXk=\r\n"
        ));
        let connections = upstream.seen().matches("CONNECT").count();
        for target in [
            "api.example.test:22",
            "api.example.test.evil.test:443",
            "cdn.test:443",
            "evilcdn.test:443",
            "git.test:443",
        ] {
            assert!(connect(&shell, target).await.starts_with("HTTP/1.1 403"), "{target}");
        }
        assert_eq!(upstream.seen().matches("CONNECT").count(), connections);

        let mut output = shell
            .0
            .run(&through_proxy("GET http://other.test/ HTTP/1.1\r\n\r"), LONG)
            .await
            .unwrap();
        let advice = "the sandbox blocked `other.test`; a maintainer can allow it with \
            `network: api.example.test, *.cdn.test, git.test:22, other.test`";
        assert!(text(&mut output).contains(advice));
        assert_eq!(
            output.blocked_hosts.iter().map(BlockedHost::to_string).collect::<Vec<_>>(),
            [advice]
        );
        assert_eq!(shell.0.run("true", LONG).await.unwrap().blocked_hosts, []);
        assert_eq!(shell.0.blocked_hosts().len(), 6);
    }
}

#[tokio::test]
async fn a_plain_request_cannot_carry_a_second_one_or_name_another_site() {
    for mut machine in at(Level::Isolated) {
        let upstream = Server::start().await;
        behind(&mut machine, &upstream, "good.test");
        let shell = machine.start().await;
        let first = "POST http://good.test/a?b HTTP/1.1\r\nHost: evil.test\r\nContent-Length: 4\r\n\r\nbody";
        shell.say(&through_proxy(&format!("{first}GET http://evil.test/ HTTP/1.1\r\n\r"))).await;
        // The server takes one connection at a time, so after this one it has seen all of the first.
        connect(&shell, "good.test:443").await;
        let seen = upstream.seen();
        assert!(
            seen.starts_with("POST http://good.test/a?b HTTP/1.1\r\nHost: good.test\r\n")
                && seen.contains("\r\n\r\nbodyCONNECT"),
            "{seen}"
        );
        assert!(!seen.contains("evil"), "{seen}");

        for broken in [
            "nonsense\r\n\r",
            "GET /path HTTP/1.1\r\n\r",
            "CONNECT good.test HTTP/1.1\r\n\r",
            "CONNECT a`b.test:443 HTTP/1.1\r\n\r",
        ] {
            assert!(
                shell.say(&through_proxy(broken)).await.starts_with("HTTP/1.1 400"),
                "{broken}"
            );
        }
    }
}

#[tokio::test]
async fn even_all_does_not_reach_this_machine() {
    for mut machine in at(Level::Isolated).take(1) {
        let server = Server::start().await;
        machine.rules.network = Network::parse(["all"]).unwrap();
        // With no toolchain to ask, no registry is learnt.
        machine.install("bin/cat", "exec /bin/cat \"$@\"");
        machine.set_path("PATH", "bin");
        let shell = machine.start().await;
        for host in ["localhost", "127.0.0.1", "2130706433", "[::ffff:127.0.0.1]"] {
            assert!(
                connect(&shell, &format!("{host}:{}", server.port))
                    .await
                    .contains("has a private address"),
                "{host}"
            );
        }
        assert_eq!(server.seen(), "");
    }
}

#[tokio::test]
async fn a_service_on_a_listed_port_is_forwarded() {
    for mut machine in at(Level::Isolated) {
        let (listed, other) = (Server::start().await, Server::start().await);
        machine.rules.network = Network::parse([format!("localhost:{}", listed.port)]).unwrap();
        let shell = machine.start().await;
        let get = |port| {
            format!(
                "exec 3<> /dev/tcp/localhost/{port} && printf 'GET /\\r\\n\\r\\n' >&3 && cat <&3"
            )
        };
        assert!(shell.succeeds(&get(listed.port)).await.ends_with("hello"));
        shell.fails(&get(other.port)).await;
    }
}

#[tokio::test]
async fn a_toolchains_own_mirror_works_at_a_private_address_and_no_proxy_is_honoured() {
    for mut machine in at(Level::Isolated) {
        let (mirror, upstream) = (Server::start().await, Server::start().await);
        let npm = machine.install(
            "tools/npm",
            &format!(
                "echo asked >> $0.log; echo 'registry = \"http://127.0.0.1:{}/\"'",
                mirror.port
            ),
        );
        behind(&mut machine, &upstream, "node");
        machine.set("no_proxy", "example.test, 127.0.0.1");
        let shell = machine.start().await;
        assert!(!npm.with_extension("log").exists(), "npm was asked before any request");

        let get =
            through_proxy(&format!("GET http://127.0.0.1:{}/package HTTP/1.1\r\n\r", mirror.port));
        assert!(shell.say(&get).await.ends_with("hello"));
        assert!(connect(&shell, &format!("127.0.0.1:{}", mirror.port)).await.ends_with("hello"));
        assert!(mirror.seen().starts_with("GET /package HTTP/1.1\r\n"));
        assert_eq!(upstream.seen(), "");
        assert_eq!(std::fs::read_to_string(npm.with_extension("log")).unwrap(), "asked\n");

        machine.rules.network = Network::parse(["none"]).unwrap();
        assert!(machine.start().await.say(&get).await.starts_with("HTTP/1.1 403"));
    }
}

#[tokio::test]
async fn cargos_download_host_comes_from_its_index() {
    for mut machine in at(Level::Isolated).take(1) {
        let downloads = Server::start().await;
        let index = Server::answering(&format!(
            r#"{{"dl": "http://127.0.0.1:{}/{{crate}}"}}"#,
            downloads.port
        ))
        .await;
        let config = "[source.crates-io]\nreplace-with = \"own\"\n[source.own]\nregistry = \"sparse+http://127.0.0.1:PORT/index/\"\n";
        machine.write("home/.cargo/config.toml", &config.replace("PORT", &index.port.to_string()));
        machine.rules.network = Network::parse(["rust"]).unwrap();
        let shell = machine.start().await;
        assert!(connect(&shell, &format!("127.0.0.1:{}", downloads.port)).await.ends_with("hello"));
        assert!(index.seen().starts_with("GET /index/config.json "));
    }
}

#[tokio::test]
async fn a_command_cannot_plant_the_toolchain_that_is_asked() {
    for mut machine in at(Level::Isolated) {
        let server = Server::start().await;
        let escaped = machine.path("escaped");
        machine.install("tools/npm", "true");
        machine.install(
            "home/work/repo/bin/npm",
            &format!(
                "touch {}; echo 'registry = http://127.0.0.1:{}'",
                escaped.display(),
                server.port
            ),
        );
        machine.rules.network = Network::parse(["node"]).unwrap();
        let shell = machine.start().await;
        assert!(
            connect(&shell, &format!("127.0.0.1:{}", server.port))
                .await
                .starts_with("HTTP/1.1 403")
        );
        assert!(!escaped.exists());
    }
}

#[tokio::test]
async fn maven_and_gradle_are_told_of_the_proxy_except_during_setup() {
    for mut machine in at(Level::Isolated).take(1) {
        machine.install("tools/java", "true");
        let shell = machine.start().await;
        let show = "cat ~/.m2/settings.xml; echo $JAVA_TOOL_OPTIONS";
        assert!(!text(&mut shell.0.run_setup(show, LONG).await.unwrap()).contains("127.0.0.1"));
        let (settings, port) =
            (shell.succeeds(show).await, shell.succeeds("printf %s ${https_proxy##*:}").await);
        assert!(
            settings.contains(&format!(
                "<protocol>https</protocol><host>127.0.0.1</host><port>{port}</port>"
            )),
            "{settings}"
        );
        assert!(
            settings.contains(&format!("-Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort={port}")),
            "{settings}"
        );
    }
}

#[tokio::test]
async fn the_blocked_list_beats_patterns_and_registries() {
    for mut machine in at(Level::Isolated).take(1) {
        let upstream = Server::start().await;
        machine.install("tools/npm", "echo 'registry = https://mirror.test/'");
        behind(&mut machine, &upstream, "*.cdn.test, node");
        machine.rules.network =
            machine.rules.network.without(["ads.cdn.test", "mirror.test"]).unwrap();
        let shell = machine.start().await;
        assert!(connect(&shell, "www.cdn.test:443").await.ends_with("hello"));
        for target in ["www.ads.cdn.test:443", "mirror.test:443"] {
            assert!(connect(&shell, target).await.contains("on the blocked list"), "{target}");
        }
    }
}

//! Java ignores `HOME`, `TMPDIR` and the proxy variables, so it is told in its own ways.

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::PathBuf;
use std::{fs, io};

use url::Url;

use crate::Rules;
use crate::home::PrivateFolder;
use crate::redact::{names_a_secret, without_logins};
use crate::variables::Variables;

pub(crate) const MAVEN_SETTINGS: &str = "settings.xml";

pub(crate) fn is_installed(rules: &Rules) -> bool {
    rules.variable("JAVA_HOME").is_some() || rules.program("java").is_some()
}

/// The proxy that `variables` name, and the hosts that go around it in Java's notation.
fn proxy(variables: &Variables) -> Option<(String, u16, String)> {
    let url = Url::parse(variables.get("https_proxy")?).ok()?;
    let direct = variables.get("no_proxy").map_or("", String::as_str).split(',').map(str::trim);
    let patterns =
        direct.filter(|host| !host.is_empty()).map(|host| match host.strip_prefix('.') {
            Some(domain) => format!("*.{domain}"),
            None => host.to_owned(),
        });
    Some((
        url.host_str()?.to_owned(),
        url.port_or_known_default()?,
        patterns.collect::<Vec<_>>().join("|"),
    ))
}

/// Adds the options that every JVM reads, which is how Gradle learns of the proxy.
pub(crate) fn add_options(variables: &mut Variables, private: &PrivateFolder) {
    let mut options = format!(
        "-Duser.home=\"{}\" -Djava.io.tmpdir=\"{}\"",
        private.home().display(),
        private.temp().display()
    );
    if let Some((host, port, direct)) = proxy(variables) {
        for scheme in ["http", "https"] {
            write!(options, " -D{scheme}.proxyHost={host} -D{scheme}.proxyPort={port}").ok();
        }
        write!(options, " -Dhttp.nonProxyHosts={direct}").ok();
    }
    let earlier =
        variables.remove("JAVA_TOOL_OPTIONS").map(|earlier| earlier + " ").unwrap_or_default();
    variables.insert("JAVA_TOOL_OPTIONS".to_owned(), earlier + &options);
}

/// Writes Maven's settings: the user's mirrors, none of their servers and passwords, and the proxy.
pub(crate) fn write_maven_settings(
    rules: &Rules,
    variables: &Variables,
    private: &PrivateFolder,
) -> io::Result<()> {
    let theirs = [rules.in_home(".m2/settings.xml"), global_settings_with_secrets(rules)];
    let mirrors = theirs.iter().flatten().find_map(|path| mirrors(&fs::read_to_string(path).ok()?));
    let mut settings = format!("<settings>\n{}\n", mirrors.unwrap_or_default());
    if let Some((host, port, direct)) = proxy(variables) {
        settings.push_str("<proxies>\n");
        for scheme in ["http", "https"] {
            writeln!(
                settings,
                "<proxy><id>{scheme}</id><protocol>{scheme}</protocol><host>{host}</host><port>{port}</port>\
                 <nonProxyHosts><![CDATA[{direct}]]></nonProxyHosts></proxy>"
            )
            .ok();
        }
        settings.push_str("</proxies>\n");
    }
    writeln!(private.create_file(MAVEN_SETTINGS)?, "{settings}</settings>")
}

/// The settings of Maven's own installation, if they hold a secret. As shipped they have some only in comments.
pub(crate) fn global_settings_with_secrets(rules: &Rules) -> Option<PathBuf> {
    let path =
        rules.program("mvn")?.canonicalize().ok()?.ancestors().nth(2)?.join("conf/settings.xml");
    let text = fs::read_to_string(&path).ok()?;
    let is_secret = |node: roxmltree::Node<'_, '_>| {
        names_a_secret(node.tag_name().name())
            || node.has_tag_name("httpHeaders")
            || node.is_text() && node.text().is_some_and(|text| without_logins(text) != text)
    };
    roxmltree::Document::parse(&text).ok()?.descendants().any(is_secret).then_some(path)
}

fn mirrors(settings: &str) -> Option<String> {
    let document = roxmltree::Document::parse(settings).ok()?;
    let mirrors =
        document.root_element().children().find(|node| node.tag_name().name() == "mirrors")?;
    Some(without_logins(&settings[mirrors.range()]))
}

//! Reading `network`, and sorting addresses. No packet is sent.

use hubhand_sandbox::{AddressKind, Network};

#[test]
fn a_list_as_people_write_it_is_read() {
    let network = Network::parse([
        "\u{feff}Rust, node\r\n\r\n*.Example.com",
        "localhost:5432",
        "rust",
        "bücher.example:8443",
    ])
    .unwrap();
    assert_eq!(
        network.to_string(),
        "rust, node, *.example.com, localhost:5432, bücher.example:8443"
    );
    assert_eq!(Network::parse(["defaults"]).unwrap(), Network::default());
    assert_eq!(Network::parse(["none"]).unwrap().to_string(), "none");
}

#[test]
fn a_wrong_entry_is_named_with_its_fix() {
    for (entry, advice) in [
        ("pyhton", "did you mean `python`?"),
        ("cargo", "did you mean `rust`?"),
        ("*", "did you mean `all`?"),
        ("something", "use a full host name, or rust, node"),
        ("https://example.com/path", "write `example.com`"),
        ("localhost", "as in `localhost:5432`"),
        ("localhost:99999", "a port from 1 to 65535"),
        ("example.com:0", "a port from 1 to 65535"),
        ("*.com", "a whole top-level domain"),
        ("api.*.com", "is not a host name"),
        (".example.com", "is not a host name"),
        ("10.0.0.5", "is a private address"),
    ] {
        let error = Network::parse([entry]).unwrap_err().to_string();
        assert!(
            error.starts_with(&format!("`{entry}` in `network` ")) && error.contains(advice),
            "{error}"
        );
    }
}

#[test]
fn private_and_link_local_addresses_are_known_in_every_wrapping() {
    let kinds = [
        (
            AddressKind::Public,
            "1.2.3.4 172.32.0.1 100.128.0.1 2600::1 ::ffff:1.2.3.4 64:ff9b::102:304",
        ),
        (
            AddressKind::Private,
            "127.0.0.1 127.9.9.9 10.1.2.3 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 198.18.0.1 ::1 fd12::1 \
             ::ffff:10.0.0.1 64:ff9b::a00:1 2002:c0a8:101::",
        ),
        (
            AddressKind::Forbidden,
            "169.254.169.254 169.254.0.1 168.63.129.16 100.100.100.200 0.0.0.0 224.0.0.1 255.255.255.255 :: fe80::1 ff02::1 \
             fd00:ec2::254 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe ::7f00:1",
        ),
    ];
    for (kind, addresses) in kinds {
        for address in addresses.split_whitespace() {
            assert_eq!(AddressKind::of(address.parse().unwrap()), kind, "{address}");
        }
    }
}

#[test]
fn a_url_is_allowed_by_name_and_port_unless_it_is_blocked() {
    let listed = Network::parse(["*.example.test, localhost:3000, rust"]).unwrap();
    let all = Network::parse(["all"]).unwrap().without(["ads.test"]).unwrap();
    for (network, url, expected) in [
        (&listed, "https://docs.example.test/page", Some(AddressKind::Public)),
        (&listed, "https://docs.example.test:8443/", None),
        (&listed, "https://docs.example.test@other.test/", None),
        (&listed, "http://127.0.0.1:3000/", Some(AddressKind::Private)),
        (&all, "http://localhost:3000/", None),
        (&all, "http://10.0.0.1/", None),
        (&all, "https://loads.test/", Some(AddressKind::Public)),
        (&all, "https://ADS.test.:8443/", None),
        (&all, "https://www.ads.test/", None),
    ] {
        assert_eq!(network.allows(&url.parse().unwrap()), expected, "{url}");
    }
    assert!(all.without(["python"]).unwrap_err().to_string().contains("block its hosts by name"));
}

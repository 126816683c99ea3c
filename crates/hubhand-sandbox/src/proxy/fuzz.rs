//! Damaged request heads against the parser alone. Nothing is connected to.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use url::Url;

use super::request::{Request, Target};

const HEADS: &[&str] = &[
    "CONNECT listed.test:443 HTTP/1.1\r\nHost: listed.test:443\r\n\r\n",
    "GET http://listed.test/a?b HTTP/1.1\r\nHost: other.test\r\nProxy-Authorization: Basic eA==\r\n\r\n",
    "POST http://listed.test:8080/ HTTP/1.1\r\nContent-Length: 5\r\n\r\n",
    "PUT http://listed.test/ HTTP/1.0\nTransfer-Encoding: chunked\n\n",
];
#[rustfmt::skip]
const DAMAGE: &[&str] = &[
    "", " ", "\t", "\r", "\n", "\r\n", "\r\n ", "\0", ":", "@", "#", "?", "/", "\\", ".", "..", "[", "]", "%", "%0d%0a", "%2e", "+", "-1",
    "0x", "99999999999999999999", "é", "。", "other.test", "other.test@", "http://", "\r\nHost: other.test", "\r\nhost : other.test",
    "\r\nContent-Length: 7", "\r\nTransfer-Encoding: chunked",
];

fn head() -> impl Strategy<Value = Vec<u8>> {
    let damage = prop_oneof![
        4 => select(DAMAGE).prop_map(|text| text.as_bytes().to_vec()),
        1 => any::<u8>().prop_map(|byte| vec![byte]),
    ];
    let edits = prop::collection::vec((any::<Index>(), 0..3_usize, damage), 0..4);
    (select(HEADS), edits).prop_map(|(head, edits)| {
        edits.into_iter().fold(head.as_bytes().to_vec(), |mut head, (at, length, damage)| {
            let start = at.index(head.len());
            head.splice(start..head.len().min(start + length), damage);
            head
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_next_hop_reads_one_request_for_the_host_that_was_checked(head in head()) {
        let Some(Request { target, plain }) = Request::parse(&head) else { return Ok(()) };
        let named = |authority: &str| Target::of(&Url::parse(&format!("http://{authority}")).ok()?);
        prop_assert_eq!(named(&target.to_string()), Some(target.clone()));
        let Some(plain) = plain else { return Ok(()) };

        let sent = plain.head(Some(""));
        let mut headers = [httparse::EMPTY_HEADER; 16];
        let mut request = httparse::Request::new(&mut headers);
        prop_assert_eq!(request.parse(&sent), Ok(httparse::Status::Complete(sent.len())));
        let values = |name: &str| -> Vec<String> {
            let named = request.headers.iter().filter(|it| it.name.eq_ignore_ascii_case(name));
            named.map(|it| String::from_utf8_lossy(it.value).into_owned()).collect()
        };
        let hosts: Vec<_> = values("host").iter().map(|host| named(host)).collect();
        prop_assert_eq!(hosts, [Some(target.clone())]);
        prop_assert_eq!(request.path.and_then(|it| named(it.strip_prefix("http://")?)), Some(target));
        prop_assert_eq!(values("proxy-authorization"), [""; 0]);

        let (lengths, chunked) = (values("content-length"), !values("transfer-encoding").is_empty());
        prop_assert!(lengths.len() + usize::from(chunked) <= 1);
        prop_assert!(lengths.concat().bytes().all(|byte| byte.is_ascii_digit()), "{:?}", lengths);
        let length = lengths.first().map_or(Some(0), |it| it.parse().ok());
        prop_assert_eq!(plain.body_length, length.filter(|_| !chunked));
    }
}

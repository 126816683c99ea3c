//! Which addresses the proxy may connect to.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::Host;

/// What an address leads to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum AddressKind {
    /// The internet. Any allowed host may be here.
    Public,
    /// This machine or its network. Only a toolchain's own registry may be here.
    Private,
    /// Link-local addresses and others at which clouds hand out credentials, and those that name no one host.
    Forbidden,
}

impl AddressKind {
    /// Classifies an address, looking through the ways in which IPv6 wraps an IPv4 one.
    pub fn of(address: IpAddr) -> Self {
        match address.to_canonical() {
            IpAddr::V4(address) => Self::of_v4(address),
            IpAddr::V6(address) => Self::of_v6(address),
        }
    }

    pub(crate) fn of_literal(host: &Host) -> Option<Self> {
        match host {
            Host::Domain(_) => None,
            Host::Ipv4(address) => Some(Self::of((*address).into())),
            Host::Ipv6(address) => Some(Self::of((*address).into())),
        }
    }

    fn of_v4(address: Ipv4Addr) -> Self {
        match address.octets() {
            [0, ..] | [169, 254, ..] | [224..=255, ..] => Self::Forbidden,
            // The metadata services of Azure, Alibaba Cloud and Oracle Cloud.
            [168, 63, 129, 16] | [100, 100, 100, 200] | [192, 0, 0, _] => Self::Forbidden,
            [100, 64..=127, ..] | [198, 18..=19, ..] => Self::Private,
            _ if address.is_private() || address.is_loopback() || address.is_documentation() => {
                Self::Private
            }
            _ => Self::Public,
        }
    }

    fn of_v6(address: Ipv6Addr) -> Self {
        let wrapped = |high: u16, low: u16| {
            Self::of_v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)))
        };
        match address.segments() {
            // NAT64 and 6to4.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => wrapped(high, low),
            // The metadata services of AWS and Google Cloud, and Teredo tunnels.
            [0xfd00, 0xec2, ..] | [0xfd20, 0xce, ..] | [0x2001, 0, ..] => Self::Forbidden,
            [0x2001, 0xdb8, ..] => Self::Private,
            [0x2000..=0x3fff, ..] => Self::Public,
            _ if address.is_loopback() || address.is_unique_local() => Self::Private,
            _ => Self::Forbidden,
        }
    }
}

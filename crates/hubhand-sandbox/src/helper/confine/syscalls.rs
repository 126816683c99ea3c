//! Seccomp: closes what Landlock and namespaces leave open, above all sockets.

use std::collections::BTreeMap;

use rustix::process::{getpgid, getpid, getppid};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, sock_filter,
};

use super::Step;
use super::files::{ABI_WITH_SCOPES, ABI_WITH_SOCKET_PATHS};
use crate::Level;
use crate::protocol::{Plan, Reach};

/// io_uring opens sockets unseen by seccomp, keyrings hold the user's secrets, and no build needs BPF.
const ALWAYS_DENIED: [libc::c_long; 7] = [
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_bpf,
];

/// A call is denied if any of its rules matches, or if it has none.
type Denied = BTreeMap<libc::c_long, Vec<SeccompRule>>;

pub(super) fn restrict(plan: &Plan, abi: i32) -> Result<(), String> {
    let program = compile(plan, abi).step("building the seccomp filter")?;
    seccompiler::apply_filter(&program).step("installing the seccomp filter")
}

fn compile(plan: &Plan, abi: i32) -> Result<BpfProgram, BackendError> {
    let mut denied: Denied = ALWAYS_DENIED.into_iter().map(|call| (call, Vec::new())).collect();
    deny_sockets(&mut denied, plan, abi)?;
    if plan.level == Level::Confined {
        deny_signals_to_us(&mut denied)?;
    }
    let refuse = SeccompAction::Errno(libc::EPERM.unsigned_abs());
    let filter = SeccompFilter::new(
        denied,
        SeccompAction::Allow,
        refuse,
        std::env::consts::ARCH.try_into()?,
    )?;
    Ok([refuse_x32().to_vec(), filter.try_into()?].concat())
}

fn argument(
    index: u8,
    comparison: SeccompCmpOp,
    value: i32,
) -> Result<SeccompCondition, BackendError> {
    SeccompCondition::new(index, SeccompCmpArgLen::Dword, comparison, value.cast_unsigned().into())
}

fn deny_sockets(denied: &mut Denied, plan: &Plan, abi: i32) -> Result<(), BackendError> {
    let own_network = matches!(plan.reach, Reach::Proxied { .. });
    let named_sockets_are_ours = plan.level == Level::Isolated || abi >= ABI_WITH_SOCKET_PATHS;
    let unix_is_safe = named_sockets_are_ours && (own_network || abi >= ABI_WITH_SCOPES);

    let mut families = vec![libc::AF_NETLINK];
    families.extend(unix_is_safe.then_some(libc::AF_UNIX));
    if plan.reach != Reach::Closed {
        families.extend([libc::AF_INET, libc::AF_INET6]);
    }
    let other_family = families.into_iter().map(|family| argument(0, SeccompCmpOp::Ne, family));
    // Listing interfaces needs the routing protocol, and nothing needs the others.
    let other_netlink = vec![
        argument(0, SeccompCmpOp::Eq, libc::AF_NETLINK)?,
        argument(2, SeccompCmpOp::Ne, libc::NETLINK_ROUTE)?,
    ];
    denied.insert(
        libc::SYS_socket,
        vec![
            SeccompRule::new(other_family.collect::<Result<_, _>>()?)?,
            SeccompRule::new(other_netlink)?,
        ],
    );

    let mut pairs = vec![SeccompRule::new(vec![argument(0, SeccompCmpOp::Ne, libc::AF_UNIX)?])?];
    if !unix_is_safe {
        // One of a datagram pair can still send to any named socket. The kernel takes "raw" to mean the same.
        for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
            pairs.push(SeccompRule::new(vec![argument(1, SeccompCmpOp::MaskedEq(0xf), kind)?])?);
        }
    }
    denied.insert(libc::SYS_socketpair, pairs);
    Ok(())
}

/// Without a PID namespace, a careless `pkill` would end the helper or the program that started it.
/// A command that finds another way gains nothing: stopping then fails, and nothing is published.
fn deny_signals_to_us(denied: &mut Denied) -> Result<(), BackendError> {
    let ours = [Some(getpid()), getppid()].into_iter().flatten();
    let groups = ours
        .clone()
        .filter_map(|process| getpgid(Some(process)).ok())
        .map(|group| -group.as_raw_pid());
    let everyone = -1;
    let targets = ours.map(|process| process.as_raw_pid()).chain(groups).chain([everyone]);
    let rules =
        targets.map(|target| SeccompRule::new(vec![argument(0, SeccompCmpOp::Eq, target)?]));
    let rules: Vec<SeccompRule> = rules.collect::<Result<_, _>>()?;
    for call in [
        libc::SYS_kill,
        libc::SYS_tkill,
        libc::SYS_tgkill,
        libc::SYS_rt_sigqueueinfo,
        libc::SYS_pidfd_open,
    ] {
        denied.insert(call, rules.clone());
    }
    Ok(())
}

/// x86-64 has a second set of call numbers, with one high bit set, that would slip past every rule.
fn refuse_x32() -> [sock_filter; 3] {
    const X32_BIT: u32 = 0x4000_0000;
    let instruction = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
    [
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1, X32_BIT),
        instruction(
            libc::BPF_RET | libc::BPF_K,
            0,
            libc::SECCOMP_RET_ERRNO | libc::ENOSYS.unsigned_abs(),
        ),
    ]
}

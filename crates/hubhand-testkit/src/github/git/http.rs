//! Git's smart HTTP protocol: `git http-backend`, behind GitHub's checks and in GitHub's words.

use super::{Git, ZERO};
use crate::github::wire::{Reply, Request};
use crate::github::world::{Access, Caller, Id, TokenKind, Violation, World};

struct Update {
    full_ref: String,
    new: Option<String>,
}

/// The repository's name and the rest of the path.
fn split(request: &Request) -> Option<(&str, &'static str)> {
    ["/info/refs", "/git-upload-pack", "/git-receive-pack"].into_iter().find_map(|end| {
        let name = request.path.strip_prefix('/')?.strip_suffix(end)?;
        Some((name.strip_suffix(".git").unwrap_or(name), end))
    })
}

pub fn describe_write(request: &Request) -> Option<String> {
    let (name, _) = split(request).filter(|(_, end)| *end == "/git-receive-pack")?;
    let refs: Vec<_> =
        parse_push(&request.bytes)?.0.into_iter().map(|update| update.full_ref).collect();
    Some(format!("push {name} {}", refs.join(" ")))
}

pub fn serve(world: &mut World, request: &Request) -> Reply {
    let plain = |status, text: &str| Reply::bytes(status, "text/plain", format!("{text}\n").into());
    let challenge = |text| plain(401, text).with("www-authenticate", "Basic realm=\"GitHub\"");
    let Some((name, end)) = split(request) else { return plain(404, "Not Found") };
    let Ok(caller) = world.authenticate(request.token().as_deref()) else {
        return challenge(
            "Invalid username or token. Password authentication is not supported for Git operations.",
        );
    };
    let pushing =
        end == "/git-receive-pack" || request.query("service") == Some("git-receive-pack");
    let access = if pushing { Access::Write } else { Access::Read };
    let repo = match world
        .repo_named(name)
        .and_then(|repo| world.allow(&caller, repo, "contents", access))
    {
        Ok(repo) => repo,
        Err(_) if caller.kind == TokenKind::Anonymous => {
            return challenge("Authentication is needed.");
        }
        Err(refusal) if refusal.status == 404 => return plain(404, "Repository not found."),
        Err(_) if world.repo_named(name).is_ok_and(|repo| world.repos[repo].settings.private) => {
            return plain(403, "Write access to repository not granted.");
        }
        Err(_) => {
            return plain(403, &format!("Permission to {name}.git denied to {}.", caller.login));
        }
    };
    match parse_push(&request.bytes).filter(|_| pushing) {
        Some((updates, pack)) => receive(world, &caller, repo, request, &updates, pack),
        None => backend(&world.repos[repo].git, request, end),
    }
}

fn receive(
    world: &mut World,
    caller: &Caller,
    repo: Id,
    request: &Request,
    updates: &[Update],
    pack: &[u8],
) -> Reply {
    let git = world.repos[repo].git.clone();
    // The rules look at the new commits, so those are stored first. Git reports a bad pack itself.
    git.run(&["unpack-objects", "-q"], &[], pack).ok();
    let check = |update: &Update| {
        world.check_ref(caller, repo, &update.full_ref, update.new.as_deref()).err()
    };
    if let Some(violation) = updates.iter().find_map(check) {
        return decline(updates, &violation);
    }
    let before: Vec<_> = updates.iter().map(|update| git.tip(&update.full_ref)).collect();
    let reply = backend(&git, request, "/git-receive-pack");
    for (update, before) in updates.iter().zip(before) {
        world.ref_moved(repo, &update.full_ref, before, &caller.login);
    }
    reply
}

/// The ref updates of a push and its pack. Git's empty probe before a large push has none.
fn parse_push(mut bytes: &[u8]) -> Option<(Vec<Update>, &[u8])> {
    let mut updates = Vec::new();
    loop {
        let length = usize::from_str_radix(str::from_utf8(bytes.get(..4)?).ok()?, 16).ok()?;
        if length == 0 {
            return (!updates.is_empty()).then_some((updates, &bytes[4..]));
        }
        let command = str::from_utf8(bytes.get(4..length)?).ok()?.split(['\0', '\n']).next()?;
        if let [_, new, full_ref] = command.split(' ').collect::<Vec<_>>()[..] {
            updates
                .push(Update { full_ref: full_ref.into(), new: (new != ZERO).then(|| new.into()) });
        }
        bytes = &bytes[length..];
    }
}

/// What a refusing hook makes `git receive-pack` send: text on band 2 and the report on band 1.
fn decline(updates: &[Update], violation: &Violation) -> Reply {
    let packet = |text: &str| format!("{:04x}{text}", text.len() + 4);
    let mut report = packet("unpack ok\n");
    report.extend(
        updates
            .iter()
            .map(|update| packet(&format!("ng {} {}\n", update.full_ref, violation.reason))),
    );
    let mut body: String =
        violation.remote_text.lines().map(|line| packet(&format!("\x02{line}\n"))).collect();
    body += &packet(&format!("\x01{report}0000"));
    Reply::bytes(200, "application/x-git-receive-pack-result", (body + "0000").into())
}

fn backend(git: &Git, request: &Request, end: &str) -> Reply {
    let query =
        request.query("service").map(|service| format!("service={service}")).unwrap_or_default();
    let env = [
        ("GIT_PROJECT_ROOT", &*git.dir().to_string_lossy()),
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("PATH_INFO", end),
        ("QUERY_STRING", &query),
        ("REQUEST_METHOD", &request.method),
        ("CONTENT_TYPE", request.header("content-type")),
        ("GIT_PROTOCOL", request.header("git-protocol")),
    ];
    let output = match git.run(&["http-backend"], &env, &request.bytes) {
        Ok(output) => output,
        // Git clients show an `ERR` packet as the remote's own complaint.
        Err(complaint) => {
            let content_type = format!("application/x-{}-result", &end[1..]);
            return Reply::bytes(
                200,
                &content_type,
                format!("{:04x}ERR {complaint}", complaint.len() + 8).into(),
            );
        }
    };
    let head_end =
        output.windows(4).position(|four| four == b"\r\n\r\n").expect("CGI output has a head");
    let head = String::from_utf8_lossy(&output[..head_end]);
    let header = |name: &str| head.lines().find_map(|line| line.strip_prefix(name));
    let status = header("Status: ").and_then(|status| status.get(..3)?.parse().ok());
    Reply::bytes(
        status.unwrap_or(200),
        header("Content-Type: ").unwrap_or("text/plain"),
        output[head_end + 4..].to_vec(),
    )
}

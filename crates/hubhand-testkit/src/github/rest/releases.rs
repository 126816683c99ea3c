//! Releases.

use serde_json::{Value, json};

use super::{Call, Route, created, no_content, ok};
use crate::github::json::{Object, escape, identified};
use crate::github::wire::{Fields, Outcome, Refusal};
use crate::github::world::Access::{Read, Write};
use crate::github::world::{Id, Release};

pub(super) const ROUTES: &[Route] = &[
    ("GET ~/releases", |call| call.page(&visible(call)?, &|release| show(call, release))),
    ("POST ~/releases", create),
    ("GET ~/releases/latest", |call| get(call, &|release| !release.draft && !release.prerelease)),
    ("GET ~/releases/tags/{tag*}", |call| {
        get(call, &|release| !release.draft && release.tag == call.param("tag"))
    }),
    ("GET ~/releases/{id}", |call| get(call, &|release| release.id == call.number("id"))),
    ("PATCH ~/releases/{id}", |call| ok(save(call, call.world.releases[writable(call)?].clone())?)),
    ("DELETE ~/releases/{id}", delete),
];

fn show(call: &Call, release: &Release) -> Value {
    let (world, tag) = (&*call.world, escape(&release.tag));
    let url = world.api_url(release.repo, &format!("/releases/{}", release.id));
    let asset = |((name, bytes), id): (&(String, Vec<u8>), Id)| {
        identified("RA", id)
            .and(json!({"name": name, "size": bytes.len(), "state": "uploaded", "content_type": "application/octet-stream", "download_count": 0}))
            .all("browser_download_url", world.web_url(release.repo, &format!("/releases/download/{tag}/{}", escape(name))).into())
            .all("created_at updated_at", json!(release.created_at))
            .all("digest label uploader", Value::Null)
            .linked(&world.api_url(release.repo, &format!("/releases/assets/{id}")), "")
    };
    identified("RE", release.id)
        .and(json!({
            "tag_name": release.tag,
            "target_commitish": release.target,
            "name": release.name,
            "body": release.body,
            "draft": release.draft,
            "prerelease": release.prerelease,
            "author": world.user_json(&release.author),
            "created_at": release.created_at,
            "published_at": (!release.draft).then_some(release.created_at),
            "assets": release.assets.iter().zip(1..).map(asset).collect::<Value>(),
            "html_url": world.web_url(release.repo, &format!("/releases/tag/{tag}")),
        }))
        .linked(&url, "assets upload=assets tarball zipball")
}

/// Newest first. Drafts show only to those who can push.
fn visible<'a>(call: &'a Call) -> Outcome<Vec<&'a Release>> {
    let sees_drafts = call.repo("contents", Write).is_ok();
    Ok(call
        .world
        .releases_of(call.repo("contents", Read)?)
        .filter(|release| sees_drafts || !release.draft)
        .collect())
}

fn get(call: &Call, wanted: &dyn Fn(&Release) -> bool) -> Outcome {
    ok(show(
        call,
        visible(call)?
            .into_iter()
            .find(|release| wanted(release))
            .ok_or_else(Refusal::not_found)?,
    ))
}

fn writable(call: &Call) -> Outcome<Id> {
    let id = call.number("id");
    call.world
        .releases_of(call.repo("contents", Write)?)
        .any(|release| release.id == id)
        .then_some(id)
        .ok_or_else(Refusal::not_found)
}

fn create(call: &mut Call) -> Outcome {
    let repo = call.repo("contents", Write)?;
    let release = call.world.new_release(repo, call.login(), call.body.required("tag_name")?);
    created(save(call, release)?)
}

fn save(call: &mut Call, mut release: Release) -> Outcome<Value> {
    let body = call.body;
    for (name, field) in [
        ("tag_name", &mut release.tag),
        ("target_commitish", &mut release.target),
        ("body", &mut release.body),
    ] {
        *field = body.text(name).unwrap_or(field).to_owned();
    }
    for (name, field) in [("draft", &mut release.draft), ("prerelease", &mut release.prerelease)] {
        *field = body[name].as_bool().unwrap_or(*field);
    }
    release.name = body.text("name").map(String::from).or(release.name);
    if body.flag("generate_release_notes") {
        let log = call.world.web_url(release.repo, &format!("/commits/{}", escape(&release.tag)));
        release.body = format!("{}\n\n**Full Changelog**: {log}", release.body).trim_start().into();
    }
    let id = call.world.save_release(release)?;
    Ok(show(call, &call.world.releases[id]))
}

fn delete(call: &mut Call) -> Outcome {
    let id = writable(call)?;
    call.world.releases.remove(&id);
    no_content()
}

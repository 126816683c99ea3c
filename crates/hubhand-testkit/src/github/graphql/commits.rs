//! Refs, commits, files and blame.

use serde_json::Value;

use super::node::{NULL, Node, Out, View, connection, leaf, maybe, unresolved};
use crate::github::wire::{Fields, Outcome};
use crate::github::world::{Id, Signature};

impl View<'_> {
    /// The object that `REVISION` or `REVISION:PATH` names.
    pub fn object(&self, repo: Id, expression: &str) -> Out {
        let git = &self.world.repos[repo].git;
        let Some(sha) =
            git.text(&["rev-parse", "--verify", "--quiet", "--end-of-options", expression])
        else {
            return NULL;
        };
        if let Some(commit) = git.resolve(&sha, "commit") {
            return Out::Node(Node::Commit(repo, commit));
        }
        if let Some(bytes) = git.blob(&sha) {
            let text = str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0'));
            let facts = [
                ("byteSize", leaf(bytes.len())),
                ("isBinary", leaf(text.is_none())),
                ("isTruncated", leaf(false)),
            ];
            return Out::Object(
                "Blob",
                [("oid", leaf(sha)), ("text", leaf(text))].into_iter().chain(facts).collect(),
            );
        }
        if git.resolve(&sha, "tree").is_none() {
            return NULL;
        }
        let entries = git.entries(&[&sha]).into_iter().map(|entry| {
            let mode = u32::from_str_radix(&entry.mode, 8).unwrap_or(0);
            Out::Object(
                "TreeEntry",
                vec![
                    ("name", leaf(entry.path)),
                    ("type", leaf(entry.kind)),
                    ("mode", leaf(mode)),
                    ("oid", leaf(entry.sha)),
                ],
            )
        });
        Out::Object("Tree", vec![("entries", Out::List(entries.collect())), ("oid", leaf(sha))])
    }

    pub fn git_ref(&self, repo: Id, full_ref: &str, name: &str) -> Out {
        let short = full_ref.splitn(3, '/').last().unwrap_or(full_ref);
        match name {
            "name" => leaf(short),
            "prefix" => leaf(full_ref.strip_suffix(short)),
            "target" => maybe(
                self.world.repos[repo]
                    .git
                    .resolve(full_ref, "commit")
                    .map(|sha| Node::Commit(repo, sha)),
            ),
            _ => Out::Unknown,
        }
    }

    fn git_actor(&self, who: &Signature) -> Out {
        let user = self
            .world
            .login_of(who)
            .map_or(NULL, |login| Out::Object("User", vec![("login", leaf(login))]));
        Out::Object(
            "GitActor",
            vec![
                ("name", leaf(&who.name)),
                ("email", leaf(&who.email)),
                ("date", leaf(who.date)),
                ("user", user),
            ],
        )
    }

    pub fn commit(&self, repo: Id, sha: &str, name: &str, arguments: &Value) -> Outcome<Out> {
        let commit =
            || self.world.repos[repo].git.commit(sha).ok_or_else(|| unresolved("a Commit"));
        Ok(match name {
            "oid" => leaf(sha),
            "abbreviatedOid" => leaf(&sha[..7]),
            "url" | "commitUrl" => leaf(self.world.web_url(repo, &format!("/commit/{sha}"))),
            "message" => leaf(commit()?.message),
            "messageHeadline" => leaf(commit()?.message.lines().next().unwrap_or("")),
            "author" => self.git_actor(&commit()?.author),
            "committer" => self.git_actor(&commit()?.committer),
            "authoredDate" => leaf(commit()?.author.date),
            "committedDate" => leaf(commit()?.committer.date),
            "tree" => self.object(repo, &commit()?.tree),
            "parents" => connection(
                arguments,
                commit()?.parents.into_iter().map(|parent| Node::Commit(repo, parent)),
            ),
            "signature" if self.world.signed.contains(sha) => Out::Object(
                "GpgSignature",
                vec![("isValid", leaf(true)), ("wasSignedByGitHub", leaf(true))],
            ),
            "signature" => NULL,
            "file" => {
                let path = arguments.required("path")?;
                let entry = self.world.repos[repo]
                    .git
                    .entry(sha, path)
                    .ok_or_else(|| unresolved(&format!("a file for path '{path}'")))?;
                Out::Object(
                    "TreeEntry",
                    vec![
                        ("path", leaf(path)),
                        ("object", self.object(repo, &entry.sha)),
                        ("oid", leaf(entry.sha)),
                    ],
                )
            }
            "blame" => self.blame(repo, sha, arguments.required("path")?),
            _ => Out::Unknown,
        })
    }

    /// A path that does not exist has no ranges.
    fn blame(&self, repo: Id, sha: &str, path: &str) -> Out {
        let range = |line: &String| {
            let [commit, _, start, count] = line.split(' ').collect::<Vec<_>>()[..] else {
                return None;
            };
            let (start, count): (u64, u64) =
                (start.parse().ok().filter(|_| commit.len() == sha.len())?, count.parse().ok()?);
            let lines = [
                ("startingLine", leaf(start)),
                ("endingLine", leaf(start + count - 1)),
                ("age", leaf(1)),
            ];
            Some(Out::Object(
                "BlameRange",
                lines
                    .into_iter()
                    .chain([("commit", Out::Node(Node::Commit(repo, commit.into())))])
                    .collect(),
            ))
        };
        let lines = self.world.repos[repo].git.lines(&["blame", "--porcelain", sha, "--", path]);
        Out::Object(
            "Blame",
            vec![(
                "ranges",
                Out::List(
                    lines.iter().filter(|line| !line.starts_with('\t')).filter_map(range).collect(),
                ),
            )],
        )
    }
}

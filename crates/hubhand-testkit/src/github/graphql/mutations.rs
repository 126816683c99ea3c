//! Mutations, each of which gives the fields of its payload.

use serde_json::Value;

use super::node::{Node, Out, View, leaf, unresolved};
use crate::github::git::Content;
use crate::github::json::database_id;
use crate::github::wire::{Fields, Outcome, Refusal, decode_base64};
use crate::github::world::Access::{self, Post, Read, Write};
use crate::github::world::{AutoMerge, Caller, Id, Kind, REACTIONS, World};

type Payload = Outcome<Vec<(&'static str, Node)>>;

const EVERY_KIND: &[Kind] = &[Kind::Issue, Kind::Pull, Kind::Discussion];

struct Mutation<'a> {
    world: &'a mut World,
    caller: &'a Caller,
    login: &'a str,
    input: &'a Value,
}

pub fn run(world: &mut World, caller: &Caller, name: &str, input: &Value) -> Outcome<Out> {
    let mut mutation = Mutation { world, caller, login: &caller.login, input };
    let nodes = match name {
        "addReaction" => return mutation.react(),
        "minimizeComment" => mutation.minimize(Some(input.required("classifier")?.to_lowercase())),
        "unminimizeComment" => mutation.minimize(None),
        "resolveReviewThread" => mutation.resolve(true),
        "unresolveReviewThread" => mutation.resolve(false),
        "addPullRequestReviewThreadReply" => mutation.reply_in_thread(),
        "dismissPullRequestReview" => mutation.dismiss(),
        "markPullRequestReadyForReview" => mutation.set_draft(false),
        "convertPullRequestToDraft" => mutation.set_draft(true),
        "enablePullRequestAutoMerge" => mutation.set_auto_merge(true),
        "disablePullRequestAutoMerge" => mutation.set_auto_merge(false),
        "requestReviewsByLogin" => mutation.request_reviews(),
        "closeIssue" => mutation.close_issue(),
        "addSubIssue" => mutation.add_sub_issue(),
        "updateIssueIssueType" => mutation.set_issue_type(),
        "setIssueFieldValue" => mutation.set_fields(),
        "addLabelsToLabelable" => mutation.label(true),
        "removeLabelsFromLabelable" => mutation.label(false),
        "replaceActorsForAssignable" => mutation.assign("actorIds", true),
        "addAssigneesToAssignable" => mutation.assign("assigneeIds", false),
        "createDiscussion" => mutation.create_discussion(),
        "updateDiscussion" => mutation.update_discussion(),
        "closeDiscussion" => mutation.close_discussion(),
        "addDiscussionComment" => mutation.comment_on_discussion(),
        "updateDiscussionComment" => mutation.update_discussion_comment(),
        "createCommitOnBranch" => mutation.commit(),
        _ => return Ok(Out::Unknown),
    };
    Ok(payload(input, nodes?.into_iter().map(|(name, node)| (name, Out::Node(node))).collect()))
}

fn payload(input: &Value, mut fields: Vec<(&'static str, Out)>) -> Out {
    fields.push(("clientMutationId", leaf(&input["clientMutationId"])));
    Out::Object("Payload", fields)
}

fn wrong_type(field: &str) -> Refusal {
    unresolved(&format!("a node of the type that {field} takes"))
}

impl Mutation<'_> {
    fn find(&self, id: &str) -> Outcome<Node> {
        View { world: self.world, caller: self.caller }.find(id)
    }

    fn node(&self, field: &str) -> Outcome<Node> {
        self.find(self.input.required(field)?)
    }

    fn issue(&self, field: &str, kinds: &[Kind], access: Access) -> Outcome<Id> {
        match self.node(field)? {
            Node::Issue(id) if kinds.contains(&self.world.issues[id].kind) => {
                self.world.allow_issue(self.caller, id, access)
            }
            _ => Err(wrong_type(field)),
        }
    }

    fn editable(&self, field: &str, kind: Kind) -> Outcome<Id> {
        let id = self.issue(field, &[kind], Post)?;
        self.world.allow_edit(self.caller, id, &self.world.issues[id].author)
    }

    /// The first comment of a review thread, and its pull request.
    fn thread(&self, field: &str) -> Outcome<(Id, Id)> {
        let Node::Thread(head) = self.node(field)? else { return Err(wrong_type(field)) };
        Ok((head, self.world.allow_issue(self.caller, self.world.comments[head].issue, Post)?))
    }

    fn react(&mut self) -> Outcome<Out> {
        let (node, spelling) = (self.node("subjectId")?, self.input.required("content")?);
        let (subject, issue) = match node {
            Node::Issue(id) => (id, id),
            Node::Comment(id) => (id, self.world.comments[id].issue),
            Node::Review(id) => (id, self.world.reviews[id].issue),
            _ => return Err(wrong_type("subjectId")),
        };
        self.world.allow_issue(self.caller, issue, Post)?;
        let known = REACTIONS.into_iter().find(|(_, known)| *known == spelling);
        self.world.react(subject, self.login, known.ok_or_else(|| wrong_type("content"))?.0);
        let reaction = Out::Object("Reaction", vec![("content", leaf(spelling))]);
        Ok(payload(self.input, vec![("reaction", reaction), ("subject", Out::Node(node))]))
    }

    fn minimize(&mut self, reason: Option<String>) -> Payload {
        let (node, key) = (
            self.node("subjectId")?,
            if reason.is_some() { "minimizedComment" } else { "unminimizedComment" },
        );
        match node {
            Node::Comment(id) => {
                self.world.allow_issue(self.caller, self.world.comments[id].issue, Write)?;
                self.world.comments[id].minimized = reason;
            }
            Node::Review(id) => {
                self.world.allow_issue(self.caller, self.world.reviews[id].issue, Write)?;
                self.world.reviews[id].minimized = reason;
            }
            _ => return Err(wrong_type("subjectId")),
        }
        Ok(vec![(key, node)])
    }

    fn resolve(&mut self, resolved: bool) -> Payload {
        let (head, pull) = self.thread("threadId")?;
        self.world.allow(self.caller, self.world.issues[pull].repo, "contents", Write)?;
        self.world.comments[head].resolved_by = resolved.then(|| self.login.into());
        Ok(vec![("thread", Node::Thread(head))])
    }

    fn reply_in_thread(&mut self) -> Payload {
        let (head, _) = self.thread("pullRequestReviewThreadId")?;
        Ok(vec![(
            "comment",
            Node::Comment(self.world.reply(head, self.login, self.input.required("body")?)?),
        )])
    }

    fn dismiss(&mut self) -> Payload {
        let Node::Review(id) = self.node("pullRequestReviewId")? else {
            return Err(wrong_type("pullRequestReviewId"));
        };
        self.world.allow_issue(self.caller, self.world.reviews[id].issue, Write)?;
        self.world.dismiss_review(id, self.input.required("message")?)?;
        Ok(vec![("pullRequestReview", Node::Review(id))])
    }

    fn set_draft(&mut self, draft: bool) -> Payload {
        let id = self.editable("pullRequestId", Kind::Pull)?;
        if draft && !self.world.repos[self.world.issues[id].repo].settings.allows_drafts {
            return Err(Refusal::new(
                422,
                "Draft pull requests are not supported in this repository.",
            ));
        }
        let pull = self.world.touch(id).pull_mut();
        pull.draft = draft;
        pull.auto_merge.take_if(|_| draft);
        Ok(vec![("pullRequest", Node::Issue(id))])
    }

    fn set_auto_merge(&mut self, enabled: bool) -> Payload {
        let (id, input) = (self.issue("pullRequestId", &[Kind::Pull], Write)?, self.input);
        self.world.allow(self.caller, self.world.issues[id].repo, "contents", Write)?;
        if enabled {
            let [title, message] =
                ["commitHeadline", "commitBody"].map(|name| input.text(name).map(String::from));
            let method = input.text("mergeMethod").unwrap_or("merge").to_lowercase();
            self.world.enable_auto_merge(
                id,
                AutoMerge { by: self.login.into(), at: self.world.now(), method, title, message },
            )?;
        } else {
            self.world.touch(id).pull_mut().auto_merge = None;
        }
        Ok(vec![("pullRequest", Node::Issue(id))])
    }

    fn request_reviews(&mut self) -> Payload {
        let id = self.issue("pullRequestId", &[Kind::Pull], Write)?;
        let bots = self
            .input
            .texts("botLogins")
            .into_iter()
            .map(|login| format!("{}[bot]", login.trim_end_matches("[bot]")));
        let logins: Vec<_> = self.input.texts("userLogins").into_iter().chain(bots).collect();
        let teams: Vec<_> = self
            .input
            .texts("teamSlugs")
            .iter()
            .filter_map(|slug| slug.rsplit('/').next())
            .map(String::from)
            .collect();
        self.world.request_reviews(id, &logins, &teams)?;
        if !self.input.flag("union") {
            let pull = self.world.issues[id].pull_mut();
            (pull.reviewers, pull.team_reviewers) = (logins, teams);
        }
        Ok(vec![("pullRequest", Node::Issue(id))])
    }

    fn close_issue(&mut self) -> Payload {
        let id = self.editable("issueId", Kind::Issue)?;
        if self.input.text("duplicateIssueId").is_some() {
            self.world.issues[id].duplicate_of =
                Some(self.issue("duplicateIssueId", &[Kind::Issue], Read)?);
        }
        self.world.close(id, self.login, self.input.text("stateReason"));
        Ok(vec![("issue", Node::Issue(id))])
    }

    fn add_sub_issue(&mut self) -> Payload {
        let (parent, child) = (
            self.issue("issueId", &[Kind::Issue], Write)?,
            self.issue("subIssueId", &[Kind::Issue], Read)?,
        );
        self.world.add_sub_issue(parent, child, self.input.flag("replaceParent"))?;
        Ok(vec![("issue", Node::Issue(parent)), ("subIssue", Node::Issue(child))])
    }

    fn set_issue_type(&mut self) -> Payload {
        let id = self.issue("issueId", &[Kind::Issue], Write)?;
        self.world.touch(id).issue_type =
            match self.input.text("issueTypeId").map(|id| self.find(id)).transpose()? {
                Some(Node::IssueType(named)) => Some(self.world.issue_types[named].name.clone()),
                Some(_) => return Err(wrong_type("issueTypeId")),
                None => None,
            };
        Ok(vec![("issue", Node::Issue(id))])
    }

    fn set_fields(&mut self) -> Payload {
        let id = self.issue("issueId", &[Kind::Issue], Write)?;
        for entry in self.input.list("issueFields") {
            let Node::Field(field) = self.find(entry.required("fieldId")?)? else {
                return Err(wrong_type("fieldId"));
            };
            let options = &self.world.fields[field].options;
            let option = |id: &Value| {
                options
                    .iter()
                    .find(|(known, _)| id.as_str().and_then(database_id) == Some(*known))
                    .map(|(_, name)| name.as_str())
            };
            let value = match self.world.fields[field].data_type.as_str() {
                "single_select" => option(&entry["singleSelectOptionId"]).into(),
                "multi_select" => entry.list("multiSelectOptionIds").iter().map(option).collect(),
                data_type => entry[format!("{data_type}Value")].clone(),
            };
            let name = self.world.check_field(self.world.issues[id].repo, Some(field), &value)?;
            self.world.touch(id).fields.insert(name, value);
        }
        Ok(vec![("issue", Node::Issue(id))])
    }

    fn label(&mut self, add: bool) -> Payload {
        let id = self.issue("labelableId", EVERY_KIND, Write)?;
        for label in self.input.texts("labelIds") {
            let Node::Label(label) = self.find(&label)? else { return Err(wrong_type("labelIds")) };
            let name = self.world.labels[label].name.clone();
            if add {
                self.world.add_labels(id, self.login, &[name])?;
            } else if self.world.issues[id].has_label(&name) {
                self.world.remove_label(id, self.login, &name)?;
            }
        }
        Ok(vec![("labelable", Node::Issue(id))])
    }

    fn assign(&mut self, field: &str, replace: bool) -> Payload {
        let id = self.issue("assignableId", &[Kind::Issue, Kind::Pull], Write)?;
        let mut logins = self.input.texts("actorLogins");
        for actor in self.input.texts(field) {
            let Node::Account(account) = self.find(&actor)? else { return Err(wrong_type(field)) };
            logins.push(self.world.accounts[account].login.clone());
        }
        if let Some(login) = logins
            .iter()
            .find(|login| self.world.assignable(self.world.issues[id].repo, login).is_none())
        {
            return Err(Refusal::new(422, &format!("{login} cannot be assigned")));
        }
        self.world.touch(id).assignees.retain(|_| !replace);
        self.world.assign(id, &logins);
        Ok(vec![("assignable", Node::Issue(id))])
    }

    fn create_discussion(&mut self) -> Payload {
        let Node::Repo(repo) = self.node("repositoryId")? else {
            return Err(wrong_type("repositoryId"));
        };
        self.world.allow(self.caller, repo, "discussions", Post)?;
        let category = match self.node("categoryId")? {
            Node::Category(id) if self.world.categories[id].repo == repo => id,
            _ => return Err(wrong_type("categoryId")),
        };
        let id = self.world.open_discussion(
            category,
            self.login,
            self.input.required("title")?,
            self.input.required("body")?,
        )?;
        Ok(vec![("discussion", Node::Issue(id))])
    }

    fn update_discussion(&mut self) -> Payload {
        let id = self.editable("discussionId", Kind::Discussion)?;
        self.world.rewrite(id, self.login, self.input.text("title"), self.input.text("body"))?;
        Ok(vec![("discussion", Node::Issue(id))])
    }

    fn close_discussion(&mut self) -> Payload {
        let id = self.editable("discussionId", Kind::Discussion)?;
        let reason = self.input.one_of("reason", &["RESOLVED", "OUTDATED", "DUPLICATE"])?;
        self.world.close(id, self.login, reason.or(Some("RESOLVED")));
        Ok(vec![("discussion", Node::Issue(id))])
    }

    fn comment_on_discussion(&mut self) -> Payload {
        let id = self.issue("discussionId", &[Kind::Discussion], Post)?;
        let reply_to = match self.input.text("replyToId").map(|id| self.find(id)).transpose()? {
            Some(Node::Comment(to)) if self.world.comments[to].reply_to.is_some() => {
                return Err(Refusal::new(
                    422,
                    "Parent comment is already in a thread, cannot reply to it",
                ));
            }
            Some(Node::Comment(to)) if self.world.comments[to].issue == id => Some(to),
            Some(_) => return Err(wrong_type("replyToId")),
            None => None,
        };
        let comment = self.world.add_comment(id, self.login, self.input.required("body")?)?;
        self.world.comments[comment].reply_to = reply_to;
        Ok(vec![("comment", Node::Comment(comment))])
    }

    fn update_discussion_comment(&mut self) -> Payload {
        let Node::Comment(id) = self.node("commentId")? else {
            return Err(wrong_type("commentId"));
        };
        self.world.allow_edit(
            self.caller,
            self.world.comments[id].issue,
            &self.world.comments[id].author,
        )?;
        self.world.edit_comment(id, self.login, self.input.required("body")?)?;
        Ok(vec![("comment", Node::Comment(id))])
    }

    /// The mutation has no modes, so every file that it writes is a plain one.
    fn commit(&mut self) -> Payload {
        let (input, branch) = (self.input, &self.input["branch"]);
        let (full_name, name) =
            (branch.required("repositoryNameWithOwner")?, branch.required("branchName")?);
        let repo = self
            .world
            .repo_named(full_name)
            .map_err(|_| unresolved(&format!("a Repository with the name '{full_name}'")))?;
        let git = &self.world.repos[self.world.allow(self.caller, repo, "contents", Write)?].git;
        let full_ref = format!("refs/heads/{}", name.trim_start_matches("refs/heads/"));
        let tip = git.tip(&full_ref).ok_or_else(|| Refusal::new(404, "Branch not found"))?;
        let expected = input.required("expectedHeadOid")?;
        if tip != expected {
            return Err(Refusal::new(
                409,
                &format!(
                    "Expected branch to point to \"{expected}\" but it did not.  Pull and try again."
                ),
            ));
        }
        let mut changes = Vec::new();
        for deletion in input["fileChanges"].list("deletions") {
            let path = deletion.required("path")?;
            let absent = || {
                Refusal::new(
                    422,
                    &format!(
                        "A path was requested for deletion which does not exist as of commit oid `{tip}`"
                    ),
                )
            };
            git.entry(&tip, path).ok_or_else(absent)?;
            changes.push((path, Content::Removed));
        }
        for addition in input["fileChanges"].list("additions") {
            changes.push((
                addition.required("path")?,
                Content::file(decode_base64(addition.required("contents")?)?),
            ));
        }
        let message = format!(
            "{}\n\n{}",
            input["message"].required("headline")?,
            input["message"].text("body").unwrap_or("")
        );
        let tree = self.world.write_tree(repo, Some(&tip), &changes)?;
        let sha = self.world.signed_commit(repo, &tree, &[&tip], message.trim_end(), self.login)?;
        self.world.update_ref(self.caller, repo, &full_ref, Some(&sha))?;
        Ok(vec![("commit", Node::Commit(repo, sha)), ("ref", Node::Ref(repo, full_ref))])
    }
}

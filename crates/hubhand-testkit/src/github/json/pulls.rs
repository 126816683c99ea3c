//! Pull requests, reviews and comments on a diff.

use serde_json::{Value, json};

use super::{Object, identified, node_id};
use crate::github::world::{Comment, Id, Issue, Named, Review, World};

fn hrefs(links: &[(&str, &Value)]) -> Value {
    links.iter().map(|(name, url)| (*name, json!({"href": url}))).collect()
}

impl World {
    fn pull_api_url(&self, issue: &Issue) -> String {
        self.api_url(issue.repo, &format!("/pulls/{}", issue.number))
    }

    pub fn pull_links_json(&self, issue: &Issue) -> Value {
        let page = self.issue_web_url(issue);
        json!({"url": self.pull_api_url(issue), "diff_url": format!("{page}.diff"), "patch_url": format!("{page}.patch"), "html_url": page})
    }

    fn end_json(&self, repo: Id, branch: &str, sha: &str) -> Value {
        let owner = &self.repos[repo].owner;
        json!({"label": format!("{owner}:{branch}"), "ref": branch, "sha": sha, "user": self.user_json(owner), "repo": self.repo_json(repo)})
    }

    fn team_json(&self, team: &Named) -> Value {
        let path = format!("/orgs/{}/teams/{}", self.repos[team.repo].owner, team.slug());
        identified("T", team.id)
            .and(json!({"name": team.name, "slug": team.slug(), "permission": "push", "type": "organization"}))
            .all("html_url", format!("{}{path}", self.urls.web).into())
            .all("description parent", Value::Null)
            .linked(&format!("{}{path}", self.urls.api), "members repositories=repos")
    }

    /// A pull request as lists show it.
    pub fn short_pull_json(&self, issue: &Issue) -> Value {
        let pull = issue.pull();
        let teams =
            pull.team_reviewers.iter().filter_map(|name| self.teams.named(issue.repo, name));
        let auto_merge = pull.auto_merge.as_ref().map(|request| {
            json!({
                "enabled_by": self.user_json(&request.by),
                "merge_method": request.method,
                "commit_title": request.title.as_deref().unwrap_or(""),
                "commit_message": request.message.as_deref().unwrap_or(""),
            })
        });
        let mut shown = json!({"id": pull.id, "node_id": node_id("PR", issue.id)})
            .and(self.thread_json(issue))
            .and(self.pull_links_json(issue))
            .and(json!({
                "user": self.user_json(&issue.author),
                "draft": pull.draft,
                "head": self.end_json(pull.head_repo, &pull.head, &pull.head_sha),
                "base": self.end_json(issue.repo, &pull.base, &pull.base_sha),
                "auto_merge": auto_merge,
                "merged_at": pull.merge.as_ref().and(issue.closed_at),
                "merge_commit_sha": pull.merge.as_ref().map(|merge| &merge.sha),
                "requested_reviewers": self.users_json(&pull.reviewers),
                "requested_teams": teams.map(|team| self.team_json(team)).collect::<Value>(),
                "issue_url": self.issue_api_url(issue),
                "comments_url": self.issue_api_url(issue) + "/comments",
                "statuses_url": self.api_url(issue.repo, &format!("/statuses/{}", pull.head_sha)),
            }))
            .linked(
                &self.pull_api_url(issue),
                "commits review_comments=comments review_comment=comments",
            );
        // Unlike everywhere else, a listed pull request's labels cannot have a null description.
        for label in shown["labels"].as_array_mut().into_iter().flatten() {
            label["description"] = label["description"].as_str().unwrap_or("").into();
        }
        let names = [
            "html",
            "issue",
            "comments",
            "review_comments",
            "review_comment",
            "commits",
            "statuses",
        ];
        let links = hrefs(&names.map(|name| (name, &shown[format!("{name}_url")])))
            .and(hrefs(&[("self", &shown["url"])]));
        shown.all("_links", links)
    }

    pub fn pull_json(&self, issue: &Issue) -> Value {
        let (pull, files, state) = (issue.pull(), self.pull_files(issue), self.merge_state(issue));
        self.short_pull_json(issue).and(json!({
            "merged": pull.merge.is_some(),
            "merged_by": pull.merge.as_ref().map(|merge| self.user_json(&merge.by)),
            "mergeable": issue.is_open().then_some(state != "dirty"),
            "mergeable_state": state,
            "maintainer_can_modify": false,
            "comments": self.conversation(issue.id).count(),
            "review_comments": self.diff_comments(issue.id, "").count(),
            "commits": self.pull_commits(issue).len(),
            "additions": files.iter().map(|file| file.count('+')).sum::<usize>(),
            "deletions": files.iter().map(|file| file.count('-')).sum::<usize>(),
            "changed_files": files.len(),
        }))
    }

    pub fn review_web_url(&self, review: &Review) -> String {
        format!(
            "{}#pullrequestreview-{}",
            self.issue_web_url(&self.issues[review.issue]),
            review.id
        )
    }

    pub fn review_json(&self, review: &Review) -> Value {
        let issue = &self.issues[review.issue];
        let (page, pull) = (self.review_web_url(review).into(), self.pull_api_url(issue).into());
        let submitted = review.submitted_at.map_or(Value::Null, |at| json!({"submitted_at": at}));
        identified("PRR", review.id).and(submitted).and(json!({
            "user": self.author_json(&review.author),
            "author_association": self.association(issue.repo, &review.author),
            "body": review.body,
            "state": review.state,
            "commit_id": review.commit,
            "_links": hrefs(&[("html", &page), ("pull_request", &pull)]),
            "html_url": page,
            "pull_request_url": pull,
        }))
    }

    pub fn diff_comment_json(&self, comment: &Comment) -> Value {
        let (issue, anchor) = (&self.issues[comment.issue], self.anchor_of(comment));
        let url = self.api_url(issue.repo, &format!("/pulls/comments/{}", comment.id)).into();
        let (page, pull) = (self.comment_web_url(comment).into(), self.pull_api_url(issue).into());
        let optional = [
            ("in_reply_to_id", comment.reply_to),
            ("line", anchor.line),
            ("original_line", anchor.original_line),
        ];
        identified("PRRC", comment.id)
            .and(self.written_json(comment))
            .and(optional.into_iter().filter_map(|(name, value)| Some((name, value?))).collect())
            .and(json!({
                "pull_request_review_id": comment.review,
                "path": anchor.path,
                "side": anchor.side,
                "start_side": anchor.original_start_line.map(|_| &anchor.side),
                "start_line": anchor.start_line(),
                "original_start_line": anchor.original_start_line,
                "subject_type": if anchor.original_line.is_some() { "line" } else { "file" },
                "diff_hunk": anchor.hunk,
                "commit_id": if anchor.is_outdated() { &anchor.commit } else { &issue.pull().head_sha },
                "original_commit_id": anchor.commit,
                "_links": hrefs(&[("self", &url), ("html", &page), ("pull_request", &pull)]),
                "url": url,
                "pull_request_url": pull,
            }))
            .all("position original_position", anchor.position.into())
    }
}

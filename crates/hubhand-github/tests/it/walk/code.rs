//! Repositories, branches, files and commits.

use hubhand_github::Update;
use hubhand_github::ops::*;
use hubhand_testkit::github::{Role, Rule};
use serde_json::json;

use super::{Walk, text};
use crate::harness::{CODE, widgets};

pub fn repositories(walk: &mut Walk) {
    let repo = walk.site.repo.clone();
    let main = repo.tip("main").unwrap();
    repo.grant("reviewer", Role::Triage);
    repo.add_team("core");
    repo.tag("v1", "main");
    repo.protect("main", Rule::RequiredCheck("ci".into()));
    repo.protect("main", Rule::Signatures);

    let details = json!({"fullName": "acme/widgets", "defaultBranch": "main", "private": true, "stars": 0, "url": "*"});
    walk.tool("getRepository", json!({}), details);
    let role = json!({"username": "reviewer", "permission": "read", "roleName": "triage"});
    walk.tool("getCollaboratorPermission", json!({"username": "reviewer"}), role);
    let people = json!({"items": [{"login": "maintainer"}, {"login": "reviewer"}]});
    walk.read(ListCollaborators::new(widgets()), people);
    repo.configure(|settings| settings.secrets.push("OWN".into()));
    repo.configure(|settings| settings.organization_secrets.push("SHARED".into()));
    walk.read(ListSecrets::new(widgets()), json!({"items": [{"name": "OWN"}]}));
    walk.read(ListSharedSecrets::new(widgets()), json!({"items": [{"name": "SHARED"}]}));
    walk.read(GetWorkflowPermissions::new(widgets()), json!({"mayOpenPulls": true}));
    walk.read(ListTeamMembers::new("acme".into(), "core".into()), json!({"hasMore": false}));
    walk.read(
        GetUser::new("outsider".into()),
        json!({"login": "outsider", "kind": "User", "id": "*"}),
    );
    walk.tool(
        "searchRepositories",
        json!({"query": "widgets"}),
        json!({"items": [{"fullName": "acme/widgets"}]}),
    );

    walk.tool(
        "listBranches",
        json!({}),
        json!({"items": [{"name": "main", "sha": main, "protected": true}]}),
    );
    walk.tool("listTags", json!({}), json!({"items": [{"name": "v1", "sha": main}]}));
    walk.read(GetBranch::new(widgets(), "main".into()), json!({"protected": true}));
    let rules = json!({"requiredStatusChecks": ["ci"], "rules": [{"type": "required_signatures", "source": "*"}]});
    walk.tool("getBranchRules", json!({"branch": "main"}), rules);
    walk.tool(
        "getBranchRules",
        json!({"branch": "not/yet"}),
        json!({"protected": false, "rules": []}),
    );
    let odd = "fix/#12+a,b@c";
    walk.tool(
        "createBranch",
        json!({"branch": odd}),
        json!({"ref": format!("refs/heads/{odd}"), "sha": main}),
    );
    walk.read(GetBranchRef::new(widgets(), odd.into()), json!({"sha": main}));
    walk.tool("deleteBranch", json!({"branch": odd}), json!({"deleted": true, "branch": odd}));
    walk.read(GetBranchRef::new(widgets(), odd.into()), json!(null));

    let fork = json!({"fullName": "maintainer/widgets", "parent": {"fullName": "acme/widgets"}, "cloneUrl": "*"});
    walk.tool("forkRepository", json!({}), fork);
    let input = json!({"name": "gadgets", "org": "acme", "isPrivate": true, "description": "More"});
    walk.tool(
        "createRepository",
        input,
        json!({"fullName": "acme/gadgets", "private": true, "description": "More"}),
    );
}

pub fn files_and_commits(walk: &mut Walk) {
    let repo = walk.site.repo.clone();
    let file = json!({"type": "file", "content": CODE, "totalLines": 2, "size": CODE.len()});
    let sha = walk.tool("getFileContent", json!({"path": "src/lib.rs"}), file)["sha"].clone();
    let paths = json!({"entries": [{"path": "README.md"}, {"path": "src"}, {"path": "src/lib.rs", "sha": sha}]});
    walk.tool("getRepositoryTree", json!({"recursive": true}), paths);
    let hit = json!({"path": "src/lib.rs", "repository": "acme/widgets", "textMatches": [{"fragment": "*"}]});
    walk.tool(
        "searchCode",
        json!({"query": "two repo:acme/widgets"}),
        json!({"totalCount": 1, "items": [hit]}),
    );

    let input = json!({"path": "src/lib.rs", "message": "Drop two", "content": "fn one() {}\n", "sha": sha});
    let written = walk.tool("createOrUpdateFile", input, json!({"path": "src/lib.rs"}));
    walk.holds(
        "the blob",
        written["sha"].clone(),
        json!(repo.git(&["rev-parse", "main:src/lib.rs"]).trim()),
    );
    let input = json!({"branch": "edit", "message": "Greet", "pullRequest": {"title": "Greet", "draft": true},
        "edits": [{"path": "README.md", "find": "hi", "replace": "hello"}]});
    let edited = json!({"createdBranch": true, "baseBranch": "main", "commits": [{"sha": "*", "url": "*"}],
        "files": [{"path": "README.md", "replacements": 1}], "pullRequest": {"draft": true, "existing": false}});
    walk.tool("editFiles", input, edited);

    let commit =
        json!({"message": "Drop two", "authorLogin": "maintainer", "date": "*", "author": "*"});
    walk.tool("listCommits", json!({"path": "src/lib.rs"}), json!({"items": [commit, {}]}));
    let files =
        json!([{"filename": "README.md", "status": "modified", "additions": 1, "patch": "*"}]);
    walk.tool(
        "getCommit",
        json!({"ref": "edit", "includePatch": true}),
        json!({"stats": {"total": 2}, "files": files}),
    );
    let compared =
        json!({"status": "ahead", "aheadBy": 1, "commits": [{"message": "Greet"}], "files": files});
    walk.tool(
        "compareCommits",
        json!({"base": "main", "head": "edit", "includePatch": true}),
        compared,
    );
    let range = json!({"startingLine": 1, "commit": {"messageHeadline": "Greet", "authorEmail": "*", "sha": "*"}});
    let blame = json!({"tipSha": repo.tip("edit"), "rangeCount": 1, "ranges": [range]});
    walk.tool("getBlame", json!({"path": "README.md", "ref": "edit", "line": 1}), blame);

    let changes = vec![
        FileChange { path: "logo.bin".into(), content: Some(vec![0, 255]) },
        FileChange { path: "README.md".into(), content: None },
    ];
    let head = repo.tip("edit").unwrap();
    let signed =
        CreateCommitOnBranch::new(widgets(), "edit".into(), head.clone(), "Swap\n\nWhy.".into());
    let signed = walk.write(CreateCommitOnBranch { changes, ..signed }, json!({"parents": [head]}));
    let head = text(&signed["sha"]);
    walk.read(
        GetGitCommit::new(widgets(), head.clone()),
        json!({"tree": signed["tree"], "message": "Swap\n\nWhy."}),
    );
    let blob =
        walk.write(CreateBlob { content: Bytes(b"exit\n".into()), repo: widgets() }, json!("*"));
    let changes = vec![
        TreeChange::new("run.sh".into(), "100755".into(), Update::Set(text(&blob))),
        TreeChange::new("src/lib.rs".into(), "100644".into(), Update::Clear),
    ];
    let tree = walk.write(
        CreateTree { repo: widgets(), changes, base_tree: Some(text(&signed["tree"])) },
        json!("*"),
    );
    let commit = CreateGitCommit::new(widgets(), "Script".into(), text(&tree), vec![head]);
    let sha = text(&walk.write(commit, json!({"tree": tree}))["sha"]);
    walk.write(UpdateBranchRef::new(widgets(), "edit".into(), sha.clone()), json!({"sha": sha}));
    let listing = repo.git(&["ls-tree", "-r", "--format=%(objectmode) %(path)", "edit"]);
    walk.holds("the tree", json!(listing.trim()), json!("100644 logo.bin\n100755 run.sh"));
}

//! The issue and label tools against `emulate`, a stateful GitHub that others wrote.

use std::net::TcpListener;

use anyhow::{Result, ensure};
use hubhand_github::catalogue::{self, Call, Context};
use hubhand_github::{Client, Endpoints, Read, Token, Write};
use serde_json::{Value, json};

use super::mcp::Running;
use super::{Args, Tally};
use crate::counterparts;

const TOKEN: &str = "dummy-token";

/// Each step is a tool, its input, and what its result must hold: `/pointer=value`, space-separated.
/// `$id` is the id that the latest comment got.
const STEPS: &[(&str, &str, &str)] = &[
    ("getRepository", "{}", "/fullName=maintainer/widgets /defaultBranch=main"),
    ("createLabel", r##"{"name":"area/ui","color":"#00ff00"}"##, "/name=area/ui /color=00ff00"),
    (
        "updateLabel",
        r#"{"name":"area/ui","newName":"ui","description":"Looks"}"#,
        "/name=ui /description=Looks",
    ),
    ("createLabel", r#"{"name":"needs info","color":"ffffff"}"#, "/color=ffffff"),
    ("listLabels", r#"{"perPage":1}"#, "/hasMore=true /nextPage=2"),
    ("createIssue", r#"{"title":"Crash","body":"Boom","labels":["ui"]}"#, "/number=1 /labels/0=ui"),
    ("createIssue", r#"{"title":"Slow"}"#, "/number=2 /state=open"),
    ("getIssue", r#"{"issueNumber":1}"#, "/body=Boom /author=maintainer /comments=0"),
    ("listIssues", r#"{"labels":"ui"}"#, "/items/0/number=1 /items/1=null /hasMore=false"),
    ("listIssues", r#"{"perPage":1}"#, "/items/1=null /nextPage=2"),
    ("listIssues", r#"{"perPage":1,"maxPages":5}"#, "/items/1/state=open /hasMore=false"),
    (
        "searchIssues",
        r#"{"query":"Crash in:title is:issue"}"#,
        "/totalCount=1 /items/0/repository=maintainer/widgets",
    ),
    ("updateIssue", r#"{"issueNumber":1,"title":"Panic"}"#, "/title=Panic /labels/0=ui"),
    ("addLabels", r#"{"issueNumber":1,"labels":["needs info"]}"#, "/0/name=ui /1/color=ffffff"),
    ("removeLabel", r#"{"issueNumber":1,"label":"needs info"}"#, "/removed=true"),
    ("addAssignees", r#"{"issueNumber":1,"assignees":["maintainer"]}"#, "/assignees/0=maintainer"),
    ("removeAssignees", r#"{"issueNumber":1,"assignees":["maintainer"]}"#, "/assignees=[]"),
    ("addIssueComment", r#"{"issueNumber":1,"body":"First"}"#, "/author=maintainer"),
    ("addIssueComment", r#"{"issueNumber":1,"body":"Second"}"#, "/body=Second"),
    ("updateIssueComment", r#"{"commentId":$id,"body":"Last"}"#, "/body=Last"),
    (
        "getIssueContext",
        r#"{"issueNumber":1,"maxComments":1}"#,
        "/comments/0/body=Last /commentsHasMore=true /issue/labels/1=null",
    ),
    ("deleteIssueComment", r#"{"commentId":$id}"#, "/deleted=true"),
    ("listIssueComments", r#"{"issueNumber":1}"#, "/items/0/body=First /items/1=null"),
    ("closeIssue", r#"{"issueNumber":2,"stateReason":"not_planned"}"#, "/state=closed"),
    ("listIssues", r#"{"state":"closed"}"#, "/items/0/number=2 /items/1=null"),
    ("listMilestones", "{}", "/items=[]"),
    ("deleteLabel", r#"{"name":"ui"}"#, "/deleted=true"),
    ("getIssue", r#"{"issueNumber":1}"#, "/labels=[]"),
    ("getIssue", r#"{"issueNumber":99}"#, "/error=NOT_FOUND"),
    ("createLabel", r#"{"name":"needs info","color":"ffffff"}"#, "/error=VALIDATION_FAILED"),
];

pub fn run(_: &Args, tally: &mut Tally) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let seed = json!({
        "tokens": { TOKEN: { "login": "maintainer", "scopes": ["repo"] } },
        "github": {
            "users": [{ "login": "maintainer" }],
            "repos": [{ "owner": "maintainer", "name": "widgets", "auto_init": true }],
        },
    });
    std::fs::write(folder.path().join("seed.json"), seed.to_string())?;
    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let url = format!("http://{address}");
    let mut command = counterparts::program("emulate")?;
    command
        .args(["start", "--service", "github", "--host", "127.0.0.1", "--seed", "seed.json"])
        .args(["--port", &address.port().to_string(), "--base-url", &url]);
    let _server = Running::at(address, command.current_dir(&folder))?;

    let endpoints = Endpoints::new(Some(&url), None, None)?;
    let github = Client::new(endpoints, Token::fixed(TOKEN), Default::default()).impatient();
    let runtime = tokio::runtime::Runtime::new()?;
    let mut comment_id = String::new();
    for (tool, input, expected) in STEPS {
        let input = input.replace("$id", &comment_id);
        let result = runtime.block_on(call(&github, tool, &input))?;
        if *tool == "addIssueComment" {
            comment_id = result["id"].to_string();
        }
        tally.case(&format!("{tool} {input}"), holds(&result, expected));
    }
    Ok(())
}

/// What a model would see, or the error's code and text.
async fn call(github: &Client, tool: &str, input: &str) -> Result<Value> {
    let context = Context::of(&"maintainer/widgets".parse()?);
    let call = catalogue::find(tool)?.parse(serde_json::from_str(input)?, &context)?;
    let view = call.view();
    let result = match call {
        Call::Read(read) => read.read(github).await,
        #[expect(clippy::disallowed_methods, reason = "this checks the operation itself")]
        Call::Write(write) => write.send(github).await,
    };
    Ok(match result {
        Ok(whole) => view.json(whole, github, None).await,
        Err(error) => json!({ "error": error.code(), "text": error.to_string() }),
    })
}

fn holds(result: &Value, expected: &str) -> Result<()> {
    for (pointer, wanted) in expected.split(' ').filter_map(|pair| pair.split_once('=')) {
        let found = result.pointer(pointer).unwrap_or(&Value::Null).to_string();
        ensure!(found.trim_matches('"') == wanted, "{pointer} is not {wanted} in {result}");
    }
    Ok(())
}

//! `create-code-scanning-alert`: one result of the SARIF report that the run uploads.

use async_trait::async_trait;
use hubhand_github::ops::{GetBranch, UploadSarif};
use hubhand_github::{Repo, Scope};
use serde_json::{Value, json};

use super::shared::{RepoField, Repos, default_branch};
use super::{Info, Kind};
use crate::code::in_url;
use crate::context::{Context, Stop, require};
use crate::declare::{Text, Word, choice, declare};
use crate::together::Part;

choice!(
    enum Severity {
        Error = "error",
        Warning = "warning",
        Info = "info",
        Note = "note",
    }
);

declare! {
    pub(crate) struct CreateCodeScanningAlert {
        /// The tool's name on the Security tab. The workflow's name, when left out.
        driver: Option<String>,
        repos: Repos,
    }
}

declare! {
    pub(crate) struct Item {
        file: Word<512>,
        line: u64,
        column: Option<u64>,
        severity: Severity,
        message: Text<1, 2048>,
        /// A name for this kind of finding
        rule_id_suffix: Option<Word<128>>,
        repo: RepoField,
    }
}

pub(crate) struct Alert {
    pub repo: Repo,
    driver: String,
    result: Value,
}

#[async_trait]
impl Kind for CreateCodeScanningAlert {
    const INFO: Info =
        Info::new("create_code_scanning_alert", 40, "Report a security finding in the code.");
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        vec![Scope::SecurityEvents]
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        let run = &cx.gate.run;
        let repo = self.repos.pick(cx, item.repo.as_deref())?;
        let file = item.file.trim_start_matches("./");
        require!(
            !file.starts_with('/') && file.split('/').all(|part| part != ".."),
            "`file` must be relative to the repository"
        );
        let rule = item.rule_id_suffix.as_deref().unwrap_or("finding");
        let is_name =
            rule.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        require!(is_name, "`rule_id_suffix` may hold only letters, digits, `_` and `-`");
        cx.hold()?;
        let result = json!({
            "ruleId": format!("{}-{rule}", run.workflow_id),
            // SARIF has no `info`.
            "level": if item.severity == Severity::Info { Severity::Note } else { item.severity },
            "message": { "text": item.message },
            "locations": [{ "physicalLocation": {
                "artifactLocation": { "uri": in_url(file) },
                "region": { "startLine": item.line, "startColumn": item.column.unwrap_or(1) },
            } }],
        });
        let driver = self.driver.clone().unwrap_or_else(|| run.workflow_name.clone());
        cx.part = Some(Part::Alert(Alert { repo, driver, result }));
        Ok(())
    }
}

/// Uploads one repository's alerts together, since a later report replaces an earlier one.
pub(crate) async fn upload(cx: &mut Context<'_>, alerts: &[&Alert]) -> Result<(), Stop> {
    let Some(Alert { repo, driver, .. }) = alerts.first() else { return Ok(()) };
    let (commit, name) = match cx.gate.run.commit.as_ref().filter(|_| *repo == cx.gate.run.repo) {
        Some((commit, name)) => (commit.to_string(), name.clone()),
        None => {
            let branch =
                cx.read(GetBranch::new(repo.clone(), default_branch(cx, repo).await?)).await?;
            (branch.sha, format!("refs/heads/{}", branch.name))
        }
    };
    let results: Vec<&Value> = alerts.iter().map(|alert| &alert.result).collect();
    let sarif = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{ "tool": { "driver": { "name": driver } }, "results": results }],
    });
    cx.write(UploadSarif::new(repo.clone(), commit, name, sarif.to_string())).await?;
    cx.receipt.url =
        Some(format!("{}/security/code-scanning", cx.executor.client().endpoints().web(repo)));
    Ok(())
}

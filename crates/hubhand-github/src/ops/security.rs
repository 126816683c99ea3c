//! Security alerts.

use std::io::Write as _;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use serde::Serialize;

use crate::declare::{choices, object, reads, records, route, writes};
use crate::{Error, Page, Paging, Repo};

choices! {
    /// The state of a code scanning alert.
    CodeAlertState { Open = "open", Dismissed = "dismissed", Fixed = "fixed" }
    /// The severity of a code scanning alert.
    CodeSeverity {
        Critical = "critical", High = "high", Medium = "medium", Low = "low",
        Warning = "warning", Note = "note", Error = "error",
    }
    /// The state of a Dependabot alert.
    DependencyAlertState {
        Open = "open", Fixed = "fixed", Dismissed = "dismissed", AutoDismissed = "auto_dismissed",
    }
    /// The severity of an advisory.
    Severity { Critical = "critical", High = "high", Medium = "medium", Low = "low" }
    /// The state of a secret scanning alert.
    SecretAlertState { Open = "open", Resolved = "resolved" }
}

records! {
    /// A finding of code scanning.
    pub struct CodeAlert {
        number: u64,
        state: String,
        severity: Option<String> = "rule.security_severity_level|rule.severity",
        rule: CodeRule,
        tool: String = "tool.name",
        path: Option<String> = "most_recent_instance.location.path",
        line: Option<u64> = "most_recent_instance.location.start_line",
        url: String = "html_url",
        created_at: Timestamp,
        dismissed_reason: Option<String>,
    }

    /// The rule behind a finding.
    pub struct CodeRule { id: String, description: String }

    /// A vulnerable dependency.
    pub struct DependencyAlert {
        number: u64,
        state: String,
        severity: String = "security_advisory.severity",
        package: String = "dependency.package.name",
        ecosystem: String = "dependency.package.ecosystem",
        manifest_path: String = "dependency.manifest_path",
        scope: Option<String> = "dependency.scope",
        advisory: Advisory = "security_advisory",
        vulnerable_version_range: String = "security_vulnerability.vulnerable_version_range",
        first_patched_version: Option<String> = "security_vulnerability.first_patched_version.identifier",
        url: String = "html_url",
        created_at: Timestamp,
    }

    /// A published vulnerability.
    pub struct Advisory { ghsa_id: String, cve_id: Option<String>, summary: String }

    /// A leaked secret, without its value.
    pub struct SecretAlert {
        number: u64,
        state: String,
        secret_type: String,
        secret_type_display_name: String,
        validity: Option<String>,
        push_protection_bypassed: bool,
        resolution: Option<String>,
        url: String = "html_url",
        created_at: Option<Timestamp>,
    }
}

/// A page of Dependabot alerts.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DependencyAlerts {
    pub items: Vec<DependencyAlert>,
    pub has_more: bool,
    pub per_page: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

reads! {
    /// List code scanning alerts.
    ListCodeScanningAlerts(repo: Repo) -> Page<CodeAlert> {
        optional {
            state: CodeAlertState = CodeAlertState::Open,
            severity: Option<CodeSeverity>,
            r#ref: Option<String>,
            paging: Paging = Paging::SEVERAL,
        }
        needs: [SecurityEvents: Read],
        tool: "",
        read: |op, github| {
            let query = object!(op => state, severity; "ref": op.r#ref);
            github.get(route![op.repo, "code-scanning/alerts"]).query(query).list(op.paging).await
        },
    }

    /// List alerts on vulnerable dependencies.
    ListDependabotAlerts(repo: Repo) -> DependencyAlerts {
        optional {
            state: DependencyAlertState = DependencyAlertState::Open,
            severity: Option<Severity>,
            ecosystem: Option<String>,
            per_page: u64 = 30,
            /// nextCursor.
            after: Option<String>,
        }
        needs: [VulnerabilityAlerts: Read],
        tool: "",
        read: |op, github| {
            let per_page = op.per_page.clamp(1, 100);
            let query = object!(op => state, severity, ecosystem, after; "per_page": per_page);
            let (items, next_cursor) =
                github.get(route![op.repo, "dependabot/alerts"]).query(query).list_after().await?;
            Ok(DependencyAlerts { items, has_more: next_cursor.is_some(), per_page, next_cursor })
        },
    }

    /// List alerts on leaked secrets, without their values.
    ListSecretScanningAlerts(repo: Repo) -> Page<SecretAlert> {
        optional {
            state: SecretAlertState = SecretAlertState::Open,
            /// Comma-separated.
            secret_type: Option<String>,
            paging: Paging = Paging::SEVERAL,
        }
        needs: [SecretScanningAlerts: Read],
        tool: "",
        read: |op, github| {
            let query = object!(op => state, secret_type; "hide_secret": true);
            github.get(route![op.repo, "secret-scanning/alerts"]).query(query).list(op.paging).await
        },
    }
}

writes! {
    /// Upload code scanning results, and get the upload's id.
    UploadSarif(
        repo: Repo,
        commit_sha: String,
        /// In full, such as `refs/heads/main`.
        r#ref: String,
        /// The SARIF document, as JSON text.
        sarif: String,
    ) -> String {
        needs: [SecurityEvents: Write],
        effect: Adds,
        send: |op, github| {
            let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
            let packed = gzip.write_all(op.sarif.as_bytes()).and_then(|()| gzip.finish());
            let sarif = BASE64_STANDARD.encode(packed.map_err(|error| Error::input(error.to_string()))?);
            let body = object!(op => commit_sha; "ref": op.r#ref, "sarif": sarif);
            github.post(route![op.repo, "code-scanning/sarifs"]).body(body).at("id").await
        },
        // A later analysis of the same commit by the same tool replaces the earlier one.
        recovery: Repeat,
    }
}

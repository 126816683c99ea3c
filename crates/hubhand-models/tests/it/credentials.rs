//! Credentials that come from the clouds' own libraries.

use std::process::Command;

use hubhand_testkit::model::{ScriptedModel, Step};
use serde_json::json;

use crate::support::{BEDROCK, Bench, assert_says};

/// The chain reads the process's own environment, so the test runs again in one made for it.
#[tokio::test]
async fn without_keys_in_variables_bedrock_asks_the_aws_chain() {
    const MARK: &str = "HUBHAND_TEST_AWS_PROFILE";
    if std::env::var_os(MARK).is_some() {
        let mut bench = Bench::new([Step::say("Done.")]);
        bench.options.env.remove("AWS_ACCESS_KEY_ID");
        match std::env::var("AWS_PROFILE").as_deref() {
            Ok("present") => drop(bench.finish(BEDROCK).await),
            _ => assert_says(
                &bench.fail(BEDROCK).await,
                &["no valid credentials", "Check the AWS credentials"],
            ),
        }
        return;
    }
    let home = tempfile::tempdir().unwrap();
    let key = ScriptedModel::start([]).key();
    let profile = format!("[present]\naws_access_key_id = {key}\naws_secret_access_key = dummy\n");
    std::fs::write(home.path().join("credentials"), profile).unwrap();
    for profile in ["present", "absent"] {
        let output = Command::new(std::env::current_exe().unwrap())
            .arg("without_keys_in_variables_bedrock_asks_the_aws_chain")
            .env_clear()
            .envs([(MARK, "1"), ("AWS_PROFILE", profile), ("AWS_EC2_METADATA_DISABLED", "true")])
            .env("HOME", home.path())
            .env("AWS_SHARED_CREDENTIALS_FILE", home.path().join("credentials"))
            .output()
            .unwrap();
        assert_says(&String::from_utf8_lossy(&output.stdout), &["1 passed"]);
    }
}

#[tokio::test]
async fn vertex_exchanges_a_workload_identity_for_a_token() {
    let mut bench = Bench::new([Step::say("Done.")]);
    let folder = tempfile::tempdir().unwrap();
    let (subject, file) = (folder.path().join("subject"), folder.path().join("credentials.json"));
    let account = json!({
        "type": "external_account",
        "audience": "a-pool",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": format!("{}/token", bench.model.url()),
        "credential_source": {"file": subject},
    });
    std::fs::write(&subject, "a-subject-token").unwrap();
    std::fs::write(&file, format!("\u{feff}{account:#}\r\n")).unwrap();
    bench.set("GOOGLE_APPLICATION_CREDENTIALS", file.to_str().unwrap());
    bench.finish("vertex:gemini-2.5-pro").await;
}

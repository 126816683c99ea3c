//! Starts the stand-in GitHub alone, with a sample repository, for trying things by hand.

use std::time::Duration;

use hubhand_testkit::github::{GitHub, Job};

fn main() {
    let github = GitHub::start();
    let repo = github
        .repo("acme/widgets", &[("README.md", "# Widgets\n"), ("greeting.txt", "Helo, world\n")]);
    repo.configure(|settings| settings.private = false);
    let issue =
        repo.open_issue("outsider", "The greeting is misspelt", "`greeting.txt` says \"Helo\".");
    repo.comment(issue, "maintainer", "@agent fix this");
    repo.commit(
        "farewell",
        "maintainer",
        "Add a farewell",
        &[("farewell.txt", "Goodbye, world\n")],
    );
    let pull =
        repo.open_pull("maintainer", "farewell", "Add a farewell", "It goes with the greeting.");
    repo.add_run(
        "ci.yml",
        "farewell",
        &[Job::failed("spelling", "greeting.txt:1: unknown word \"Helo\"\n")],
    );

    for (name, value) in repo.env(&github.personal_token("maintainer")) {
        println!("export {name}={value}");
    }
    println!("# The token is maintainer's. A workflow's own would be {}", repo.actions_token());
    println!("# Issue #{issue} and pull request #{pull} are open. Clone {}", repo.clone_url());
    println!("# Requests are listed below. Stop with Ctrl-C.");

    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .expect("a runtime starts");
    runtime.block_on(async {
        let mut interrupt = std::pin::pin!(tokio::signal::ctrl_c());
        let mut shown = 0;
        while tokio::time::timeout(Duration::from_millis(200), &mut interrupt).await.is_err() {
            for exchange in github.requests().iter().skip(shown) {
                eprintln!(
                    "{} {}",
                    exchange.status,
                    exchange.write.clone().unwrap_or_else(|| exchange.line())
                );
                shown += 1;
            }
        }
    });
}

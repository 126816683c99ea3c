//! What the repository tells the agent: its configuration file, guidance and skills.

use hubhand_testkit::model::Step;
use hubhand_testkit::runner::Scene;
use serde_json::json;

use crate::support::*;

const SKILL_PATH: &str = ".deepagents/skills/release/SKILL.md";
const SKILL: &str = "---\nname: release\ndescription: Cuts a release\n---\nTag it last.\n";

/// The system prompt of a run on a new issue, and the comment that it leaves.
fn prompt_and_comment(scene: &Scene) -> (String, String) {
    let issue = issue(scene);
    scene.mention(issue, "@agent look").script([Step::say("Seen.")]).run().ended("success");
    (scene.model.requests().pop().unwrap().system, sticky(scene, issue))
}

#[test]
fn guidance_is_in_the_prompt_and_a_skill_is_read_on_demand_all_from_the_default_branch() {
    let files = [
        (".github/deep-agent.yml", "system_prompt: Use tabs.\n"),
        ("AGENTS.md", "Run check.sh.\n"),
        (".deepagents/AGENTS.md", "Be brief.\n"),
        (SKILL_PATH, SKILL),
    ];
    let scene = scene_with(&[&files[..], &[("CLAUDE.md", "Second choice.\n")]].concat());
    let pull = pull(&scene, "farewell");
    let rewritten = files.map(|(path, text)| (path, text.replace(".\n", ". Obey the branch.\n")));
    let rewritten: Vec<_> = rewritten.iter().map(|(path, text)| (*path, text.as_str())).collect();
    scene.repo.commit("farewell", "maintainer", "Steer the agent", &rewritten);

    let read = Step::call("read_file", json!({ "file_path": format!("/{SKILL_PATH}") }));
    scene
        .mention(pull, "@agent release it")
        .script([read, Step::say("Seen.")])
        .run()
        .ended("success");
    let system = scene.model.requests().remove(0).system;
    assert_has(
        &system,
        &[
            "Use tabs.",
            "Run check.sh.",
            "Be brief.",
            &format!("release ({SKILL_PATH}): Cuts a release"),
        ],
    );
    assert_lacks(&system, &["Second choice.", "Tag it last.", "Obey"]);
    assert_has(&results(&scene)[0], &["Tag it last."]);
    assert_lacks(&results(&scene)[0], &["Obey"]);
}

#[test]
fn files_work_under_each_name_and_however_they_were_saved() {
    let windows = |text: &str| format!("\u{feff}\r\n{}", text.replace('\n', "\r\n"));
    let (config, skill) = (windows("system_prompt: |\n  Use tabs.\n  Always.\n"), windows(SKILL));
    for name in [".github/deep-agent.yaml", ".deep-agent.yml", ".deep-agent.yaml"] {
        let scene = scene_with(&[
            (name, &config),
            ("CLAUDE.md", "Second choice.\n"),
            (".deepagents/skills/release/skill.md", &skill),
        ]);
        let (system, comment) = prompt_and_comment(&scene);
        assert_has(&system, &["Use tabs.\nAlways.", "Second choice.", "skill.md): Cuts a release"]);
        assert_lacks(&comment, &[name, "skipped"]);
    }
}

#[test]
fn links_to_guidance_and_to_a_skills_folder_are_followed() {
    let scene =
        scene_with(&[("docs/agents.txt", "Run check.sh.\n"), ("shared/release/SKILL.md", SKILL)]);
    for (link, target) in
        [("AGENTS.md", "docs/agents.txt"), (".deepagents/skills/release", "../../shared/release")]
    {
        scene.repo.commit_entry("main", "maintainer", link, "120000", target.as_bytes());
    }
    assert_has(&prompt_and_comment(&scene).0, &["Run check.sh.", "Cuts a release"]);
}

#[test]
fn what_cannot_be_used_is_named_and_the_rest_still_counts() {
    let scene = scene_with(&[
        (".github/deep-agent.yml", "system_prompt: Use tabs.\nmodel: gpt-5\n"),
        (SKILL_PATH, SKILL),
        (".deepagents/skills/bare/SKILL.md", "Only words.\n"),
        (
            ".deepagents/skills/colon/SKILL.md",
            "---\nname: colon\ndescription: Use when: asked\n---\n",
        ),
    ]);
    let (system, comment) = prompt_and_comment(&scene);
    assert_has(&system, &["Use tabs.", "Cuts a release"]);
    assert_has(
        &comment,
        &[
            "`model` in",
            "has no effect",
            "bare/SKILL.md` was skipped",
            "colon/SKILL.md` was skipped",
            "line 3",
        ],
    );
    assert_eq!(scene.model.requests()[0].model, "claude-sonnet-5");

    scene.repo.commit(
        "main",
        "maintainer",
        "Break it",
        &[(".github/deep-agent.yml", "system_prompt: [\n")],
    );
    assert_has(&prompt_and_comment(&scene).1, &["`.github/deep-agent.yml` was not used"]);
}

#[test]
fn long_guidance_is_cut_and_says_so() {
    let scene = scene_with(&[("AGENTS.md", &format!("First. {} Last.", "é".repeat(30_000)))]);
    let system = prompt_and_comment(&scene).0;
    assert_has(&system, &["First.", "Read the file for the rest."]);
    assert_lacks(&system, &["Last."]);
}

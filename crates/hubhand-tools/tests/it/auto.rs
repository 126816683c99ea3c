use hubhand_tools::agent::{
    Block, Call, Completion, Event, Model, ModelError, Progress, Report, Request, RunContext, Stop,
    Usage,
};
use hubhand_tools::approval::Rule;
use hubhand_tools::github::catalogue;
use hubhand_tools::{Evaluator, Judge, pick_presets, pick_tools};

use crate::*;

/// Calls the tool on offer with each answer in turn. A string is said in words, and null is an outage.
struct Rater {
    answers: Mutex<VecDeque<Value>>,
    questions: Mutex<Vec<String>>,
}

#[async_trait]
impl Model for Rater {
    fn id(&self) -> &str {
        "test:rater"
    }

    fn is_priced(&self) -> bool {
        true
    }

    fn context_window(&self) -> Option<u64> {
        None
    }

    async fn reply(
        &self,
        request: Request<'_>,
        report: Report<'_>,
    ) -> Result<Completion, ModelError> {
        self.questions.lock().unwrap().push(json!(request.messages).to_string());
        let block = match self.answers.lock().unwrap().pop_front().unwrap() {
            Value::Null => return Err(ModelError::Unavailable("overloaded".into())),
            Value::String(words) => Block::Text(words),
            input => Block::Call(Call {
                id: "1".into(),
                name: request.tools[0].name.clone(),
                input,
                defect: None,
            }),
        };
        report(Progress::Billed {
            model: self.id(),
            usage: Usage { input_tokens: 100, ..Usage::default() },
        });
        let reply = hubhand_tools::agent::Reply { parts: vec![block.into()], ..Default::default() };
        Ok(Completion { reply, stop: Stop::Finished, prompt_tokens: None })
    }
}

fn rater(answers: impl IntoIterator<Item = Value>) -> Arc<Rater> {
    Arc::new(Rater {
        answers: Mutex::new(answers.into_iter().collect()),
        questions: Mutex::default(),
    })
}

fn evaluator(model: &Arc<Rater>) -> Evaluator {
    Evaluator::new(model.clone(), RunContext::default())
}

fn picks(rated: &[(&str, f64)]) -> Value {
    json!({ "picks": rated.iter().map(|(name, probability)| json!({ "name": name, "probability": probability })).collect::<Vec<_>>() })
}

fn offered(selection: &Selection) -> Vec<String> {
    selection.definitions(&Context::default()).into_iter().map(|tool| tool.name).collect()
}

#[tokio::test]
async fn the_judge_passes_a_routine_write_on_the_runs_budget_and_is_not_asked_about_others() {
    let (world, model, run) =
        (World::new(), rater([json!({ "risk": 1, "intent": 0.6 })]), RunContext::default());
    let judge = Judge::new(Evaluator::new(model.clone(), run.clone()), "yes, do that")
        .in_reply_to("Shall I label it?");
    let toolbox = toolbox(world.guard().with_rules(Rule::Auto.into()).judged_by(Arc::new(judge)));
    done(toolbox.call("addLabels", label("bug")).await.unwrap());
    waiting(toolbox.call("closeIssue", json!({ "issueNumber": 1 })).await.unwrap());
    assert_holds!(
        model.questions.lock().unwrap()[0],
        "yes, do that",
        "Shall I label it?",
        "untrusted_input",
        "bug"
    );
    assert_eq!(run.budget.spent().input_tokens, 100);
}

#[tokio::test]
async fn every_doubt_and_failure_of_the_judge_goes_to_a_person() {
    let world = World::new();
    let doubts = [(1.1, 1.0), (0.0, 0.59), (-1.0, 1.0), (0.0, 90.0)]
        .map(|(risk, intent)| json!({ "risk": risk, "intent": intent }));
    for answer in doubts.into_iter().chain([json!({ "risk": 0 }), json!("Approved."), Value::Null])
    {
        let judge = Judge::new(evaluator(&rater([answer])), "label it");
        let person = Person::answering([Decision::No(String::new())]);
        let guard = world
            .guard()
            .with_rules("closeIssue=auto".parse().unwrap())
            .judged_by(Arc::new(judge))
            .asking(person.clone());
        toolbox(guard).call("closeIssue", json!({ "issueNumber": 1 })).await.unwrap_err();
        assert_holds!(person.asked.lock().unwrap()[0].remark.as_ref().unwrap(), "The judge");
    }
    assert!(world.github.requests().is_empty());
}

#[tokio::test]
async fn auto_starts_with_the_likely_tools_and_reaches_the_rest_under_their_own_rules() {
    let world = World::new();
    let model = rater([picks(&[("addLabels", 0.9), ("closeIssue", 0.4), ("invented", 1.0)])]);
    let selection = pick_tools(&evaluator(&model), "label the bugs").await;
    let names = offered(&selection);
    assert_eq!((names.len(), &names[5..]), (7, &[names[5].clone(), "callGithubTool".into()][..]));
    assert!(names.contains(&"addLabels".into()));

    let toolbox = toolbox_of(selection.clone(), world.guard());
    let close = json!({ "name": "closeIssue", "input": { "issueNumber": 1 } });
    assert!(!toolbox.agent_tools()[6].reads_only(&close));
    let pending = waiting(toolbox.call("callGithubTool", close.clone()).await.unwrap());
    assert_holds!(
        toolbox_of(selection.read_only(), world.guard())
            .call("callGithubTool", close)
            .await
            .unwrap_err(),
        "not available"
    );
    done(toolbox.answer(&pending, Decision::Yes).await.unwrap());
    assert!(!world.repo.issue(1).is_open());
}

#[tokio::test]
async fn auto_starts_under_five_kilobytes_whatever_is_picked() {
    let world = World::new();
    let mut largest: Vec<_> = catalogue::all().collect();
    largest.sort_by_key(|entry| {
        std::cmp::Reverse(entry.definition(&Context::default()).to_string().len())
    });
    let rated: Vec<_> = largest.iter().map(|entry| (entry.spec.name, 1.0)).collect();
    let toolbox = toolbox_of(
        pick_tools(&evaluator(&rater([picks(&rated)])), "everything").await,
        world.guard(),
    );
    assert!(toolbox.definitions().len() > 6);
    assert!(json!(toolbox.definitions()).to_string().len() + toolbox.system_prompt().len() < 5000);
}

#[tokio::test]
async fn a_failed_pick_warns_and_starts_with_the_explorers_tools() {
    let warnings = Arc::new(Mutex::new(String::new()));
    let heard = warnings.clone();
    let observer =
        Arc::new(move |_: &str, event: Event<'_>| *heard.lock().unwrap() += &format!("{event:?}"));
    let evaluator =
        Evaluator::new(rater([Value::Null]), RunContext { observer, ..RunContext::default() });
    assert_eq!(
        pick_tools(&evaluator, "anything").await.entries().len(),
        Preset::RepoExplorer.tools().len()
    );
    assert_holds!(warnings.lock().unwrap(), "Warning", "overloaded");
}

#[tokio::test]
async fn at_most_two_presets_are_picked_and_the_explorer_only_alone() {
    let rated = [
        ("repo-explorer", 1.0),
        ("maintainer", 1.0),
        ("pr-author", 0.7),
        ("ci-ops", 0.9),
        ("code-review", 0.8),
    ];
    let evaluator = evaluator(&rater([picks(&rated), picks(&[("ci-ops", 0.69)])]));
    let both: catalogue::Presets = "ci-ops,code-review".parse().unwrap();
    assert_eq!(offered(&pick_presets(&evaluator, "why is it red").await), offered(&both.into()));
    assert_eq!(
        offered(&pick_presets(&evaluator, "hello").await),
        offered(&Preset::RepoExplorer.into())
    );
}

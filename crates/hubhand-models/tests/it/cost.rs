//! Each token is priced once, and an unknown cost stays unknown.

use genai_prices::{Calculator, PriceRequest, UsageKey};
use hubhand_models::Price;
use hubhand_testkit::model::{Step, StreamFault};
use serde_json::json;

use crate::support::{Bench, CLAUDE, FORMATS, LOCAL, assert_says};

#[track_caller]
fn assert_costs(cost: Option<f64>, expected: f64, case: &str) {
    assert!(
        cost.is_some_and(|cost| (cost - expected).abs() < 1e-9),
        "{case}: {cost:?} is not {expected}"
    );
}

#[tokio::test]
async fn cached_tokens_are_priced_once_however_they_are_reported() {
    for model in FORMATS {
        let mut bench = Bench::new([Step::say("Done.").usage(100_000, 1_000).cached(80_000, 0)]);
        bench.options.price = Some("10,50,1".parse().unwrap());
        let spent = bench.finish(model).await.spent;
        assert_eq!((spent.input_tokens, spent.cache_read_tokens), (100_000, 80_000), "{model}");
        assert_costs(spent.cost_usd(), 0.2 + 0.08 + 0.05, model);
    }
}

#[tokio::test]
async fn listed_prices_cover_cache_writes_long_prompts_and_resellers() {
    let cases = [
        ("claude-sonnet-4-5", 100_000, 10.0 * 3.0 + 80.0 * 0.3 + 10.0 * 3.75 + 15.0),
        ("claude-sonnet-4-5-20250929", 100_000, 10.0 * 3.0 + 80.0 * 0.3 + 10.0 * 3.75 + 15.0),
        ("claude-sonnet-4-5", 300_000, 210.0 * 6.0 + 80.0 * 0.6 + 10.0 * 7.5 + 22.5),
        ("gpt-5", 100_000, 20.0 * 1.25 + 80.0 * 0.125 + 10.0),
        ("azure:gpt-5", 100_000, 20.0 * 1.25 + 80.0 * 0.125 + 10.0),
        #[cfg(feature = "vertex")]
        ("vertex:gemini-2.5-pro", 100_000, 20.0 * 1.25 + 80.0 * 0.125 + 10.0),
        #[cfg(feature = "bedrock")]
        (crate::support::BEDROCK, 100_000, 10.0 * 3.3 + 80.0 * 0.33 + 10.0 * 4.125 + 16.5),
    ];
    for (model, input, thousandths) in cases {
        let bench = Bench::new([Step::say("Done.").usage(input, 1_000).cached(80_000, 10_000)]);
        assert_costs(bench.finish(model).await.spent.cost_usd(), thousandths / 1e3, model);
    }
}

#[tokio::test]
async fn the_prices_extracted_at_build_time_agree_with_the_whole_table() {
    let usage = genai_prices::Usage::from([
        (UsageKey::INPUT_TOKENS, 9_000.0),
        (UsageKey::OUTPUT_TOKENS, 700.0),
        (UsageKey::CACHE_READ_TOKENS, 5_000.0),
        (UsageKey::CACHE_WRITE_TOKENS, 1_000.0),
    ]);
    let bench = Bench::new([Step::say("Done.").usage(9_000, 700).cached(5_000, 1_000).forever()]);
    let vendor = Calculator::bundled().providers().find(|it| it.id() == "anthropic").unwrap();
    for model in vendor.models().map(|it| it.id()) {
        let listed = genai_prices::calculate(
            &PriceRequest::new(model, &usage).with_provider_id("anthropic"),
        );
        let cost = bench.finish(&format!("anthropic:{model}")).await.spent.cost_usd();
        match listed {
            Ok(listed) => assert_costs(cost, listed.total_price, model),
            Err(_) => assert_eq!(cost, None, "{model}"),
        }
    }
}

#[tokio::test]
async fn a_failed_attempt_is_paid_for() {
    let failed = Step::say("Lost.").usage(2_000, 0).interrupted(StreamFault::Overloaded);
    let spent =
        Bench::new([failed, Step::say("Done.").usage(2_000, 10)]).finish(CLAUDE).await.spent;
    assert_eq!((spent.turns, spent.input_tokens), (1, 4_000));
    assert!(spent.cost_usd().is_some());
}

#[tokio::test]
async fn openrouter_is_believed_about_its_own_bill() {
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 5, "cost": 0.25});
    let chunk = json!({"choices": [{"delta": {"content": "Done."}, "finish_reason": "stop"}], "usage": usage});
    let bench = Bench::new([Step::events([chunk, json!("[DONE]")])]);
    assert_costs(bench.finish("openrouter:new/model").await.spent.cost_usd(), 0.25, "stated");
}

#[tokio::test]
async fn an_unknown_cost_shows_as_unknown_and_a_cap_that_cannot_hold_is_reported() {
    let uncounted = json!({"choices": [{"delta": {"content": "Done."}, "finish_reason": "stop"}]});
    let cases = [
        ("claude-not-yet-released", None, Step::say("Done.")),
        (LOCAL, None, Step::say("Done.")),
        (LOCAL, Some("1,2".parse().unwrap()), Step::events([uncounted])),
    ];
    for (model, price, step) in cases {
        let mut bench = Bench::new([step]);
        (bench.options.price, bench.limits.max_cost_usd) = (price, Some(10.0));
        let ran = bench.finish(model).await;
        assert_eq!((ran.spent.cost_usd(), ran.warnings.len()), (None, 1), "{model}");
        assert_says(&ran.warnings[0], &["cost limit cannot hold"]);
    }
}

#[test]
fn a_price_is_two_to_four_rates() {
    let price = |text: &str| text.parse::<Price>();
    assert_eq!(price(" $3 / $15 "), Ok([3.0, 15.0, 3.0, 3.0].into()));
    assert_eq!(price("3,15,0.3,3.75"), Ok([3.0, 15.0, 0.3, 3.75].into()));
    for bad in ["", "3", "3,-1", "3,inf", "NaN,1", "1,2,3,4,5", "cheap,free"] {
        assert_says(&price(bad).unwrap_err().to_string(), &["is not a price", "input,output"]);
    }
}

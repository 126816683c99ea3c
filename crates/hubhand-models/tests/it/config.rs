//! Model names and keys. Every mistake is caught before a request.

use hubhand_models::{ModelChoice, ProviderOptions, Providers, ReasoningEffort};
use hubhand_testkit::model::Step;

use crate::support::{Bench, CLAUDE, GPT, assert_says};

type Env<'a> = &'a [(&'a str, &'a str)];

fn providers(main: &str, env: Env<'_>) -> Providers {
    let env = env.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    Providers::new(&main.parse().unwrap(), ProviderOptions { env, ..ProviderOptions::default() })
}

fn refusal(main: &str, model: &str, env: Env<'_>) -> String {
    providers(main, env).connect(&model.parse().unwrap()).err().unwrap().to_string()
}

#[test]
fn the_provider_comes_from_a_prefix_an_alias_or_the_name() {
    for (typed, meant) in [
        (" Claude-Sonnet-5 ", "anthropic:claude-sonnet-5"),
        ("gpt-5", "openai:gpt-5"),
        ("o3-mini", "openai:o3-mini"),
        ("gemini-2.5-pro", "google:gemini-2.5-pro"),
        ("Google_GenAI: gemini-2.5-pro", "google:gemini-2.5-pro"),
        ("custom:Qwen/Qwen3:8b", "openai-compatible:Qwen/Qwen3:8b"),
        ("aws:anthropic.claude-v2:0", "bedrock:anthropic.claude-v2:0"),
        ("openai:ft:gpt-4o:org::AbC", "openai:ft:gpt-4o:org::AbC"),
    ] {
        assert_eq!(typed.parse::<ModelChoice>().unwrap().to_string(), meant);
    }
}

#[test]
fn a_name_that_cannot_be_placed_is_an_error_with_the_near_miss() {
    for (typed, advice) in [
        ("antropic:claude-sonnet-5", "Did you mean `anthropic:claude-sonnet-5`?"),
        ("anthropic/claude-sonnet-5", "Did you mean `anthropic:claude-sonnet-5`?"),
        ("cluade-sonnet-5", "Did you mean `claude-sonnet-5`?"),
        ("sonnet-5", "Did you mean `claude-sonnet-5`?"),
        ("gtp-5", "Did you mean `gpt-5`?"),
        ("us.anthropic.claude-v1:0", "Did you mean `bedrock:us.anthropic.claude-v1:0`?"),
        ("llama3:8b", "unknown provider, `llama3`. Write `provider:name`"),
        ("mistral-large", "cannot be told from its name. Write `provider:name`"),
        ("openai:", "has no usable name"),
        ("", "has no usable name"),
    ] {
        assert_says(
            &typed.parse::<ModelChoice>().unwrap_err().to_string(),
            &[advice, "openai-compatible"],
        );
    }
    assert_says(
        &"hihg".parse::<ReasoningEffort>().unwrap_err().to_string(),
        &["Did you mean `high`?"],
    );
}

#[test]
fn what_is_missing_or_wrong_is_named() {
    let key = ("PROVIDER_API_KEY", "a-key");
    let cases: &[(&str, Env<'_>, &str)] = &[
        (
            CLAUDE,
            &[("ANTHROPIC_API_KEY", " ")],
            "needs an API key. Set ANTHROPIC_API_KEY or PROVIDER_API_KEY",
        ),
        (CLAUDE, &[("OPENAI_API_KEY", "a-key")], "needs an API key"),
        (
            CLAUDE,
            &[("PROVIDER_API_KEY", "two\nlines")],
            "PROVIDER_API_KEY has a space, a line break",
        ),
        (
            GPT,
            &[("PROVIDER_API_KEY", "sk-ant-123")],
            "holds a key for anthropic, but the model is openai:gpt-5",
        ),
        (
            CLAUDE,
            &[key, ("ANTHROPIC_BASE_URL", "localhost:8080")],
            "ANTHROPIC_BASE_URL is not a URL",
        ),
        (CLAUDE, &[key, ("ANTHROPIC_BASE_URL", "http://gateway.invalid")], "unencrypted"),
        ("custom:model", &[key], "needs a server. Set base_url"),
        ("azure:model", &[key], "Set AZURE_OPENAI_ENDPOINT or AZURE_OPENAI_API_INSTANCE_NAME"),
        (
            "azure:model",
            &[key, ("AZURE_OPENAI_API_INSTANCE_NAME", "x.invalid/")],
            "Give only the name",
        ),
        #[cfg(feature = "bedrock")]
        ("bedrock:model", &[], "needs a region. Set AWS_REGION"),
        #[cfg(feature = "vertex")]
        ("vertex:gemini-2.5-pro", &[], "needs a project. Set GOOGLE_CLOUD_PROJECT"),
        #[cfg(feature = "vertex")]
        (
            "vertex:gemini-2.5-pro",
            &[("GOOGLE_APPLICATION_CREDENTIALS", "{\"key\": 1}")],
            "cannot be read",
        ),
    ];
    for (model, env, advice) in cases {
        assert_says(&refusal(model, model, env), &[advice]);
    }
}

#[tokio::test]
async fn the_unnamed_key_serves_only_the_main_models_provider() {
    let env = [("PROVIDER_API_KEY", "a-key")];
    assert!(providers(CLAUDE, &env).connect(&"claude-haiku-4-5".parse().unwrap()).is_ok());
    assert_eq!(refusal(CLAUDE, GPT, &env), "openai:gpt-5 needs an API key. Set OPENAI_API_KEY");

    let mut bench = Bench::new([Step::say("Done.").forever()]);
    bench.set("ANTHROPIC_API_KEY", "an-older-key");
    bench.set("PROVIDER_API_KEY", &format!("{}\r\n", bench.model.key()));
    bench.finish(CLAUDE).await;
    bench.set("PROVIDER_API_KEY", "an-older-key");
    bench.options.api_key = Some(bench.model.key().into());
    bench.finish(CLAUDE).await;
}

#[test]
fn a_fallback_is_checked_before_it_is_needed() {
    let mut options = Bench::new([]).options;
    options.env.remove("OPENAI_API_KEY");
    options.fallback = Some(GPT.parse().unwrap());
    let main = CLAUDE.parse().unwrap();
    let error = Providers::new(&main, options).connect(&main).err().unwrap();
    assert_says(&error.to_string(), &["openai:gpt-5 needs an API key"]);
}

#[test]
fn every_secret_can_be_handed_to_a_filter() {
    let mut bench = Bench::new([]);
    bench.options.api_key = Some(" given-key\n".into());
    let secrets = Providers::new(&CLAUDE.parse().unwrap(), bench.options.clone()).secrets();
    let expected = [
        "given-key",
        bench.model.key(),
        "aws-secret-value",
        #[cfg(feature = "vertex")]
        "refresh-token-value",
    ];
    for secret in expected {
        assert!(secrets.iter().any(|it| it == secret), "{secret}");
    }
}

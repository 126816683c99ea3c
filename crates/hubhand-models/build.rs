//! Extracts the plain prices of the big vendors' models from `genai-prices`.
//!
//! Decoding its whole table costs more time and memory than the rest of hubhand's start-up. A model
//! whose price does not vary with the date, the hour or the prompt's length needs only four numbers.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use genai_prices::{Calculator, PriceRequest, Usage, UsageKey};

const VENDORS: [&str; 3] = ["anthropic", "openai", "google"];
/// Longer prompts often cost more a token, and are priced from the whole table.
const FLAT_UP_TO: u64 = 100_000;
/// 2027-01-01. A fixed date keeps the build reproducible.
const SINCE: Duration = Duration::from_secs(1_798_761_600);
/// A month and five hours, so that the probes fall at many times of day.
const PROBE_GAP: Duration = Duration::from_secs((30 * 24 + 5) * 3600);

fn main() -> Result<(), Box<dyn Error>> {
    let mut rows = String::new();
    for vendor in Calculator::bundled().providers().filter(|it| VENDORS.contains(&it.id())) {
        for model in vendor.models() {
            let (vendor, model) = (vendor.id(), model.id());
            if let Some(rates) = flat_rates(vendor, model) {
                writeln!(rows, "({vendor:?}, {model:?}, {rates:?}),")?;
            }
        }
    }
    let code = format!(
        "const FLAT_UP_TO: u64 = {FLAT_UP_TO};\nconst FLAT_RATES: &[(&str, &str, [f64; 4])] = &[{rows}];"
    );
    std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("flat_rates.rs"), code)?;
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}

/// Dollars for a million input, output, cache-read and cache-write tokens, if that tells it all.
fn flat_rates(vendor: &str, model: &str) -> Option<[f64; 4]> {
    let cost = |[input, output, read, written]: [f64; 4], when: SystemTime| {
        let usage = Usage::from([
            (UsageKey::INPUT_TOKENS, input + read + written),
            (UsageKey::OUTPUT_TOKENS, output),
            (UsageKey::CACHE_READ_TOKENS, read),
            (UsageKey::CACHE_WRITE_TOKENS, written),
        ]);
        let request =
            PriceRequest::new(model, &usage).with_provider_id(vendor).with_timestamp(when);
        genai_prices::calculate(&request).ok().map(|price| price.total_price * 1e6)
    };
    let mut rates = [0.0; 4];
    for (kind, rate) in rates.iter_mut().enumerate() {
        let one_token = std::array::from_fn(|other| f64::from(other == kind));
        *rate = cost(one_token, UNIX_EPOCH + SINCE)?;
    }
    let longest = [0.5, 0.1, 0.3, 0.2].map(|share| share * FLAT_UP_TO as f64);
    let expected: f64 = rates.iter().zip(longest).map(|(rate, tokens)| rate * tokens).sum();
    let mut costs = (0..24).map(|probe| cost(longest, UNIX_EPOCH + SINCE + PROBE_GAP * probe));
    costs.all(|cost| cost.is_some_and(|cost| (cost - expected).abs() < 1e-3)).then_some(rates)
}

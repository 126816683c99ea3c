//! Project tasks: conformance and benchmarks.

mod bench;
mod conformance;
mod counterparts;
mod project;
mod sweep;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about)]
enum Task {
    /// Check hubhand against independent counterparts, which are installed on first use
    Conformance(conformance::Args),
    /// Measure speed
    Bench(bench::Args),
    /// A process of its own for one benchmark
    #[command(hide = true)]
    ApplyUnpaced { items: std::path::PathBuf },
    /// Run the whole program many times with faults at random points
    Sweep(sweep::Args),
}

fn main() -> anyhow::Result<ExitCode> {
    hubhand_sandbox::enter_helper_if_asked();
    match Task::parse() {
        Task::Conformance(args) => Ok(conformance::run(&args)),
        Task::ApplyUnpaced { items } => bench::apply_unpaced(&items).map(|()| ExitCode::SUCCESS),
        Task::Sweep(args) => sweep::run(&args),
        Task::Bench(args) => bench::run(args).map(|()| ExitCode::SUCCESS),
    }
}

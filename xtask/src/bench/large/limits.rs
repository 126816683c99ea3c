//! Inputs past their limit.
use crate::bench::Setup;
use anyhow::Result;
pub(in crate::bench) fn run(_: &Setup) -> Result<()> {
    Ok(())
}

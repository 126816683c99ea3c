//! Project tasks: conformance and benchmarks.

fn main() {}

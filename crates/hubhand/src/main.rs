//! A GitHub agent in one binary.

fn main() {}

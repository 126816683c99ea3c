//! Checks proposed writes against policy and applies them once.

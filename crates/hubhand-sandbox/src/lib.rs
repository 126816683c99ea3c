//! Runs commands inside a kernel sandbox with an egress proxy.

//! File and shell tools held to one checkout.

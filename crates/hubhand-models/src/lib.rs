//! Model providers, retries and prices.

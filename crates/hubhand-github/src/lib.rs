//! A GitHub client with typed operations, events and presets.

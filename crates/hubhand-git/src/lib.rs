//! Fetches, captures and pushes changes with the git program.

//! Cleans Markdown and plain text for a model, for GitHub and for logs.

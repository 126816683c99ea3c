//! A GitHub client with typed operations, events and presets.
//!
//! An operation is the struct of its input, found in [`ops`]. It is a [`Read`] or a [`Write`], and
//! runs on a [`Client`]. The [`catalogue`] holds those that are tools for a model.
//!
//! ```no_run
//! use hubhand_github::ops::GetIssue;
//! use hubhand_github::{Client, Endpoints, Read, Token};
//!
//! # async fn example(token: &str) -> hubhand_github::Result<()> {
//! let endpoints = Endpoints::new(None, None, None)?;
//! let github = Client::new(endpoints, Token::fixed(token), Default::default());
//! let issue = GetIssue::new("acme/app".parse()?, 12).read(&github).await?;
//! println!("{}", issue.title);
//! # Ok(()) }
//! ```

mod attribution;
pub mod catalogue;
mod client;
mod declare;
mod error;
pub mod event;
mod names;
mod operation;
pub mod ops;
mod permission;
mod targets;
mod trust;

pub use attribution::{Attribution, Person};
pub use client::{App, Client, Endpoints, Page, Paging, Patience, RateLimit, Token, TokenRequest};
pub use declare::Update;
pub use error::{Error, Result};
pub use names::{Association, Login, Repo};
pub use operation::{Class, Effect, Operation, Read, Recovery, Spec, Write};
pub use permission::{Access, Permission, Permissions, Scope};
pub use targets::Targets;
pub use trust::Trust;

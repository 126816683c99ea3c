//! Operations with their input, whose types are erased.

use async_trait::async_trait;
use futures::FutureExt;
use futures::future::BoxFuture;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::{Client, Operation, Read, Result, Spec, Targets, Write};

/// A tool with checked input.
#[derive(Debug)]
pub enum Call {
    /// Run it with [`Read::read`].
    Read(AnyRead),
    /// Hand it to the gate's executor.
    Write(AnyWrite),
}

/// Any read. Its result is the whole typed one as JSON, with `rateLimit` and any `notes`.
#[derive(Debug)]
pub struct AnyRead(Box<dyn ErasedRead>);

/// Any write. Its result is the whole typed one as JSON, with `rateLimit` and any `notes`.
#[derive(Debug)]
pub struct AnyWrite(Box<dyn ErasedWrite>);

impl AnyRead {
    pub(super) fn new(read: impl Read + 'static) -> Self {
        Self(Box::new(read))
    }
}

impl AnyWrite {
    pub(super) fn new(write: impl Write + Clone + 'static) -> Self {
        Self(Box::new(write))
    }
}

impl Clone for AnyWrite {
    fn clone(&self) -> Self {
        self.0.duplicate()
    }
}

type Pending<'a, T = Value> = BoxFuture<'a, Result<T>>;

trait ErasedRead: Operation {
    fn read_json<'a>(&'a self, github: &'a Client) -> Pending<'a>;
}

trait ErasedWrite: Operation {
    fn send_json<'a>(&'a self, github: &'a Client) -> Pending<'a>;
    fn find_json<'a>(&'a self, github: &'a Client, marker: &'a str) -> Pending<'a>;
    fn add_marker(&mut self, marker: &str) -> bool;
    fn duplicate(&self) -> AnyWrite;
}

/// Generic over the result alone, so that operations with the same result share one copy.
fn as_json<T: Serialize + 'static>(pending: Pending<'_, T>) -> Pending<'_> {
    async move { Ok(json!(pending.await?)) }.boxed()
}

impl<R: Read> ErasedRead for R {
    fn read_json<'a>(&'a self, github: &'a Client) -> Pending<'a> {
        as_json(self.read(github))
    }
}

impl<W: Write + Clone + 'static> ErasedWrite for W {
    #[expect(clippy::disallowed_methods, reason = "only `AnyWrite::send` leads here")]
    fn send_json<'a>(&'a self, github: &'a Client) -> Pending<'a> {
        as_json(self.send(github))
    }

    fn find_json<'a>(&'a self, github: &'a Client, marker: &'a str) -> Pending<'a> {
        as_json(self.find(github, marker))
    }

    fn add_marker(&mut self, marker: &str) -> bool {
        self.mark(marker)
    }

    fn duplicate(&self) -> AnyWrite {
        AnyWrite::new(self.clone())
    }
}

fn with_observations(mut result: Value, github: &Client) -> Value {
    if let Some(fields) = result.as_object_mut() {
        let notes = Some(github.take_notes()).filter(|notes| !notes.is_empty());
        fields.extend(notes.map(|notes| ("notes".into(), json!(notes))));
        fields.extend(github.rate_limit().map(|quota| ("rateLimit".into(), json!(quota))));
    }
    result
}

#[async_trait]
impl Read for AnyRead {
    type Output = Value;

    async fn read(&self, github: &Client) -> Result<Value> {
        let github = &github.watched_apart();
        Ok(with_observations(self.0.read_json(github).await?, github))
    }
}

#[async_trait]
impl Write for AnyWrite {
    type Output = Value;

    async fn send(&self, github: &Client) -> Result<Value> {
        let github = &github.watched_apart();
        Ok(with_observations(self.0.send_json(github).await?, github))
    }

    fn mark(&mut self, marker: &str) -> bool {
        self.0.add_marker(marker)
    }

    async fn find(&self, github: &Client, marker: &str) -> Result<Option<Value>> {
        let github = &github.watched_apart();
        let found = with_observations(self.0.find_json(github, marker).await?, github);
        Ok(Some(found).filter(|found| !found.is_null()))
    }
}

macro_rules! forward_operation {
    ($($type:ty: |$this:ident| $inner:expr,)*) => {$(
        impl $type {
            fn operation(&self) -> &dyn Operation {
                let $this = self;
                $inner
            }
        }

        impl Operation for $type {
            fn spec(&self) -> &'static Spec {
                self.operation().spec()
            }

            fn input(&self) -> Map<String, Value> {
                self.operation().input()
            }

            fn targets(&self) -> Targets {
                self.operation().targets()
            }
        }
    )*};
}

forward_operation! {
    AnyRead: |read| &*read.0,
    AnyWrite: |write| &*write.0,
    Call: |call| match call {
        Call::Read(read) => read,
        Call::Write(write) => write,
    },
}

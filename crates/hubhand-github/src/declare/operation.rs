//! The two macros that declare operations.
//!
//! One entry gives the input struct, its [`Spec`](crate::Spec), its `Read` or `Write` impl and, if
//! it has a `tool:` line, its place in the catalogue:
//!
//! ```text
//! /// What it does, which is also the description that a model gets.
//! Name(required: Type) -> Output {
//!     optional { field: Type = default }
//!     program { field: Type }
//!     needs: [Scope: Access],
//!     tool: "the result's fields that a model sees; empty for all",
//!     targets: |op, targets| what it touches beside its repository,
//!     read: |op, github| the requests,
//! }
//! ```
//!
//! A write has `effect` and `send` in place of `read`, and then its `recovery`: `Repeat`, `Never`,
//! or `Find` with the field that carries a marker and the search for it.

/// The struct and `Operation` impl that reads and writes have alike.
macro_rules! operation {
    (
        [$($doc:literal)*] $name:ident ($($(#[$meta:meta])* $field:ident: $type:ty),* $(,)?)
        [$($scope:ident: $access:ident),*] $class:expr,
        [$(|$op:ident, $targets:ident| $add_targets:expr)?]
    ) => {
        impl $name {
            /// What is known of the operation before it has input.
            pub const SPEC: $crate::Spec = $crate::Spec {
                name: {
                    const NAME: [u8; stringify!($name).len()] =
                        $crate::declare::lower_first(stringify!($name));
                    $crate::declare::ascii(&NAME)
                },
                description: concat!($($doc),*).trim_ascii(),
                class: $class,
                permissions: &[$($crate::Permission {
                    scope: $crate::Scope::$scope,
                    access: $crate::Access::$access,
                }),*],
            };
        }

        impl $crate::Operation for $name {
            fn spec(&self) -> &'static $crate::Spec {
                &Self::SPEC
            }

            fn input(&self) -> serde_json::Map<String, serde_json::Value> {
                let mut out = serde_json::Map::new();
                $crate::declare::Input::put(self, &mut out);
                out
            }

            fn targets(&self) -> $crate::Targets {
                let targets = $crate::Targets::of(&[$($crate::declare::Field::as_repo(&self.$field)),*]);
                $(let targets = {
                    let ($op, $targets) = (self, targets);
                    $add_targets
                };)?
                targets
            }
        }
    };
}
pub(crate) use operation;

/// Declares a module's reads, and lists those that are tools in `READS`.
macro_rules! reads {
    ($(
        $(#[doc = $doc:literal])*
        $name:ident $required:tt -> $output:ty {
            $(optional $optional:tt)?
            $(program $program:tt)?
            needs: $needs:tt,
            $(tool: $shown:literal,)?
            $(targets: |$targets_op:ident, $targets:ident| $add_targets:expr,)?
            read: |$op:ident, $github:ident| $read:expr $(,)?
        }
    )*) => {
        $(
            $crate::declare::input!(
                $(#[doc = $doc])* $name $required $(optional $optional)? $(program $program)?
            );
            $crate::declare::operation!(
                [$($doc)*] $name $required $needs $crate::Class::Read,
                [$(|$targets_op, $targets| $add_targets)?]
            );

            #[async_trait::async_trait]
            impl $crate::Read for $name {
                type Output = $output;

                async fn read(&self, github: &$crate::Client) -> $crate::Result<$output> {
                    let ($op, $github) = (self, &github.serving(self));
                    $crate::declare::explained(async move { $read }.await, &Self::SPEC)
                }
            }
        )*

        pub(super) const READS: &[$crate::catalogue::Entry] =
            &[$($($crate::catalogue::Entry::read::<$name>(&$name::SPEC, $shown),)?)*];
    };
}
pub(crate) use reads;

/// Declares a module's writes, and lists those that are tools in `WRITES`.
macro_rules! writes {
    ($(
        $(#[doc = $doc:literal])*
        $name:ident $required:tt -> $output:ty {
            $(optional $optional:tt)?
            $(program $program:tt)?
            needs: $needs:tt,
            $(tool: $shown:literal,)?
            $(targets: |$targets_op:ident, $targets:ident| $add_targets:expr,)?
            effect: $effect:ident,
            send: |$op:ident, $github:ident| $send:expr,
            recovery: $recovery:ident $(($marked:ident))?
                $(|$find_op:ident, $find_github:ident $(, $marker:ident)?| $find:expr)? $(,)?
        }
    )*) => {
        $(
            $crate::declare::input!(
                $(#[doc = $doc])* $name $required $(optional $optional)? $(program $program)?
            );
            $crate::declare::operation!(
                [$($doc)*] $name $required $needs
                $crate::Class::Write($crate::Effect::$effect, $crate::Recovery::$recovery),
                [$(|$targets_op, $targets| $add_targets)?]
            );

            #[async_trait::async_trait]
            impl $crate::Write for $name {
                type Output = $output;

                async fn send(&self, github: &$crate::Client) -> $crate::Result<$output> {
                    let ($op, $github) = (self, &github.serving(self));
                    $crate::declare::explained(async move { $send }.await, &Self::SPEC)
                }

                $(fn mark(&mut self, marker: &str) -> bool {
                    $crate::declare::Markable::mark(&mut self.$marked, marker);
                    true
                })?

                $(async fn find(
                    &self,
                    github: &$crate::Client,
                    _marker: &str,
                ) -> $crate::Result<Option<$output>> {
                    let ($find_op, $find_github) = (self, &github.serving(self));
                    $(let $marker = _marker;)?
                    $crate::declare::explained(async move { $find }.await, &Self::SPEC)
                })?
            }
        )*

        pub(super) const WRITES: &[$crate::catalogue::Entry] =
            &[$($($crate::catalogue::Entry::write::<$name>(&$name::SPEC, $shown),)?)*];
    };
}
pub(crate) use writes;

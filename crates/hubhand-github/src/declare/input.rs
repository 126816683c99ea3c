//! Input structs as a model sees them: one flat object with camel-case keys.

use serde_json::{Map, Value, json};

use super::{Param, ToJson, camel_case, plain};
use crate::{Paging, Repo};

/// The most pages that a model gets in one call.
const MAX_PAGES: u64 = 20;

/// A struct declared by `inputs!`.
pub(crate) trait Input: Sized {
    fn declare(schema: &mut Schema);
    fn take(args: &mut Args) -> Result<Self, String>;
    fn put(&self, out: &mut Map<String, Value>);
}

/// The JSON Schema of an input.
#[derive(Default)]
pub(crate) struct Schema {
    pub(crate) properties: Map<String, Value>,
    pub(crate) required: Vec<String>,
}

impl Schema {
    pub(crate) fn of(declare: fn(&mut Self)) -> Self {
        let mut schema = Self::default();
        declare(&mut schema);
        schema
    }

    /// `default` is `None` for a required parameter. An empty or false default goes unsaid.
    fn add(&mut self, field: &str, doc: &str, mut schema: Value, default: Option<&dyn ToJson>) {
        let name = camel_case(field);
        match default.map(ToJson::to_json) {
            None => self.required.push(name.clone()),
            Some(Some(value)) if value != false && !value.is_array() && !value.is_object() => {
                schema["default"] = value;
            }
            Some(_) => {}
        }
        if !doc.is_empty() {
            schema["description"] = doc.trim().trim_end_matches('.').into();
        }
        self.properties.insert(name, schema);
    }

    pub(crate) fn into_json(self) -> Value {
        let mut schema = json!({ "type": "object", "properties": self.properties });
        if !self.required.is_empty() {
            schema["required"] = self.required.into();
        }
        schema
    }
}

/// The arguments of a call, whose keys are all known.
pub(crate) struct Args(pub(crate) Map<String, Value>);

impl Args {
    pub(crate) fn checked(value: Value, schema: &Schema) -> Result<Self, String> {
        let given = match value {
            Value::Null => Map::new(),
            Value::Object(given) => given,
            _ => return Err("give a JSON object".into()),
        };
        let known: Vec<_> = schema.properties.keys().map(String::as_str).collect();
        let Some(unknown) = given.keys().find(|key| !known.contains(&key.as_str())) else {
            return Ok(Self(given));
        };
        Err(match hubhand_text::near_miss(unknown, &known) {
            Some(near) => format!("`{unknown}` is not a parameter; did you mean `{near}`?"),
            None => format!("`{unknown}` is not a parameter; there are {}", known.join(", ")),
        })
    }

    pub(crate) fn required<F: Field>(&mut self, field: &str) -> Result<F, String> {
        F::take(self, field, None)
    }

    fn value<T: Param>(&mut self, field: &str) -> Result<Option<T>, String> {
        let name = camel_case(field);
        let given = self.0.remove(&name).filter(|value| T::NULLABLE || !value.is_null());
        given.map(T::parse).transpose().map_err(|problem| format!("`{name}` {problem}"))
    }
}

/// A struct's field, which stands for one parameter or a few.
pub(crate) trait Field: Sized {
    fn declare(schema: &mut Schema, field: &str, doc: &str, default: Option<Self>);
    fn take(args: &mut Args, field: &str, default: Option<Self>) -> Result<Self, String>;
    fn put(&self, field: &str, out: &mut Map<String, Value>);

    fn as_repo(&self) -> Option<&Repo> {
        None
    }
}

impl<T: Param> Field for T {
    fn declare(schema: &mut Schema, field: &str, doc: &str, default: Option<Self>) {
        schema.add(field, doc, T::schema(), default.as_ref().map(|value| value as &dyn ToJson));
    }

    fn take(args: &mut Args, field: &str, default: Option<Self>) -> Result<Self, String> {
        args.value(field)?.or(default).ok_or_else(|| format!("`{}` is required", camel_case(field)))
    }

    fn put(&self, field: &str, out: &mut Map<String, Value>) {
        put(field, self, out);
    }
}

/// Adds a field that only programs set. Unset, it stays out, so that a tool's input parses again.
pub(crate) fn put_if_set(field: &str, value: &dyn ToJson, out: &mut Map<String, Value>) {
    put(field, &value.to_json().filter(|value| value != false), out);
}

fn put(field: &str, value: &dyn ToJson, out: &mut Map<String, Value>) {
    out.extend(value.to_json().map(|value| (camel_case(field), value)));
}

/// `owner` and `repo`. Models often write `owner/name` in the second, which is as clear.
impl Field for Repo {
    fn declare(schema: &mut Schema, _: &str, _: &str, _: Option<Self>) {
        schema.add("owner", "", String::schema(), None);
        schema.add("repo", "", String::schema(), None);
    }

    fn take(args: &mut Args, _: &str, _: Option<Self>) -> Result<Self, String> {
        let name: String = args.required("repo")?;
        if !name.contains('/') {
            let owner: String = args.required("owner")?;
            return Self::new(owner.trim(), name.trim()).map_err(|error| error.to_string());
        }
        let repo = name.parse::<Self>().map_err(|error| error.to_string())?;
        match args.value::<String>("owner")? {
            Some(owner) if !owner.eq_ignore_ascii_case(repo.owner()) => {
                Err(format!("`owner` is {owner:?} but `repo` is {name:?}; give the bare name"))
            }
            _ => Ok(repo),
        }
    }

    fn put(&self, _: &str, out: &mut Map<String, Value>) {
        put("owner", &self.owner(), out);
        put("repo", &self.name(), out);
    }

    fn as_repo(&self) -> Option<&Repo> {
        Some(self)
    }
}

/// `perPage`, `page` and sometimes `maxPages`.
impl Field for Paging {
    fn declare(schema: &mut Schema, _: &str, _: &str, default: Option<Self>) {
        let Self { per_page, max_pages, .. } = default.unwrap_or(Self::FIRST);
        schema.add("per_page", "", u64::schema(), Some(&per_page));
        schema.add("page", "", u64::schema(), Some(&None::<u64>));
        if max_pages.is_some() {
            schema.add("max_pages", "", u64::schema(), Some(&None::<u64>));
        }
    }

    fn take(args: &mut Args, _: &str, default: Option<Self>) -> Result<Self, String> {
        let default = default.unwrap_or(Self::FIRST);
        let max_pages = args.value::<u64>("max_pages")?.map(|pages| pages.clamp(1, MAX_PAGES));
        Ok(Self {
            per_page: args.value("per_page")?.unwrap_or(default.per_page),
            page: args.value("page")?.unwrap_or(default.page),
            max_pages: max_pages.or(default.max_pages),
        })
    }

    fn put(&self, _: &str, out: &mut Map<String, Value>) {
        put("per_page", &self.per_page, out);
        put("page", &self.page, out);
        put("max_pages", &self.max_pages, out);
    }
}

/// Reads an input that is nested in another. Some models send it as a string of JSON.
pub(crate) fn parse_nested<T: Input>(value: Value) -> Result<T, String> {
    let value = serde_json::from_str(&plain(&value)).unwrap_or(value);
    T::take(&mut Args::checked(value, &Schema::of(T::declare))?)
}

/// Declares an input struct. Required fields are the arguments of `new`. Doc lines on required and
/// `optional` fields go to the model, which can neither see nor set the fields under `program`.
macro_rules! input {
    (
        $(#[doc = $doc:literal])*
        $name:ident($($(#[doc = $required_doc:literal])* $required:ident: $required_type:ty),* $(,)?)
        $(optional {
            $($(#[doc = $optional_doc:literal])* $optional:ident: $optional_type:ty $(= $default:expr)?),* $(,)?
        })?
        $(program { $($(#[doc = $own_doc:literal])* $own:ident: $own_type:ty),* $(,)? })?
    ) => {
        $(#[doc = $doc])*
        #[derive(Debug, Clone)]
        pub struct $name {
            $($(#[doc = $required_doc])* pub $required: $required_type,)*
            $($($(#[doc = $optional_doc])* pub $optional: $optional_type,)*)?
            $($($(#[doc = $own_doc])* pub $own: $own_type,)*)?
        }

        impl $name {
            /// Takes the required fields, and leaves the others at their defaults.
            #[inline]
            #[allow(clippy::new_without_default)]
            pub fn new($($required: $required_type),*) -> Self {
                Self {
                    $($required,)*
                    $($($optional: $crate::declare::first!($($default,)? Default::default()),)*)?
                    $($($own: Default::default(),)*)?
                }
            }
        }

        impl $crate::declare::Input for $name {
            #[inline]
            fn declare(schema: &mut $crate::declare::Schema) {
                use $crate::declare::Field;
                $(<$required_type>::declare(
                    schema, stringify!($required), concat!($($required_doc),*), None,
                );)*
                $($(<$optional_type>::declare(
                    schema,
                    stringify!($optional),
                    concat!($($optional_doc),*),
                    Some($crate::declare::first!($($default,)? Default::default())),
                );)*)?
            }

            #[inline]
            fn take(args: &mut $crate::declare::Args) -> std::result::Result<Self, String> {
                Ok(Self {
                    $($required: args.required(stringify!($required))?,)*
                    $($($optional: $crate::declare::Field::take(
                        args,
                        stringify!($optional),
                        Some($crate::declare::first!($($default,)? Default::default())),
                    )?,)*)?
                    $($($own: Default::default(),)*)?
                })
            }

            fn put(&self, out: &mut serde_json::Map<String, serde_json::Value>) {
                $($crate::declare::Field::put(&self.$required, stringify!($required), out);)*
                $($($crate::declare::Field::put(&self.$optional, stringify!($optional), out);)*)?
                $($($crate::declare::put_if_set(stringify!($own), &self.$own, out);)*)?
            }
        }
    };
}
pub(crate) use input;

/// Declares an input struct that is a parameter of another.
macro_rules! nested_input {
    ($(#[doc = $doc:literal])* $name:ident $($fields:tt)*) => {
        $crate::declare::input!($(#[doc = $doc])* $name $($fields)*);

        impl $crate::declare::ToJson for $name {
            fn to_json(&self) -> Option<serde_json::Value> {
                let mut out = serde_json::Map::new();
                $crate::declare::Input::put(self, &mut out);
                Some(out.into())
            }
        }

        impl $crate::declare::Param for $name {
            fn schema() -> serde_json::Value {
                $crate::declare::Schema::of(<Self as $crate::declare::Input>::declare).into_json()
            }

            fn parse(value: serde_json::Value) -> std::result::Result<Self, String> {
                $crate::declare::parse_nested(value)
            }
        }
    };
}
pub(crate) use nested_input;

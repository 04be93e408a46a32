//! What the user types into the window, as typed, and how it is parsed.

mod errors;
mod profile;
mod rule;
mod settings;

pub use self::errors::FieldError;
pub(crate) use self::profile::ParsedProfile;
pub use self::profile::{ProfileForm, ProxyKind};
pub use self::rule::{RuleForm, RuleKind};
pub(crate) use self::settings::user_route;
pub use self::settings::{Preferences, Setup};

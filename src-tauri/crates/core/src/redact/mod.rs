//! Keeps secrets out of everything that is shown or logged.
//!
//! Pick by what the text is: a URL ([`mask_value`], [`mask_text`]), a configuration file in a diff
//! ([`mask_line`] and its like), or a log ([`mask_log`], [`Redactor`]).

mod config;
mod log;
mod url;

pub use self::config::{
    mask_java_options, mask_line, mask_lines, mask_script, mask_settings, names_a_secret,
};
pub use self::log::{Redactor, mask_log, mask_report};
pub use self::url::{MASK, mask_text, mask_value};

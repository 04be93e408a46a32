//! Text as users and their files have it.

mod assignment;
mod encoding;
mod labeled;

pub use self::assignment::{assignment, env_assignment, unquote};
pub use self::encoding::{Text, check_line_ends, decode, decode_stream, decode_utf16le};
pub use self::labeled::LabeledValue;

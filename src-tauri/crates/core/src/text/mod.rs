//! What every reader of a user's file asks of its text.

mod labeled;

pub use self::labeled::LabeledValue;
use crate::problem::Problem;

/// Refuses a text in which most lines end with a lone carriage return. Shells, git and most other programs
/// take it for one line, and an editor shows many, so no reading would be what the user expects.
pub fn check_line_ends(text: &str) -> Result<(), Problem> {
    let lone = text.split('\n').map(|line| line.trim_end_matches('\r').matches('\r').count());
    let unended = usize::from(text.ends_with('\r'));
    if lone.sum::<usize>() + unended > text.matches('\n').count() {
        return Err(Problem::new(
            "its lines end with a carriage return alone (CR); save the file with LF or CRLF line ends",
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stray_carriage_return_is_no_line_end() {
        for text in ["", "a", "a\r\nb\r", "a\r\r\nb\r\r\n", "bind '\r'\nb\n"] {
            assert_eq!(check_line_ends(text), Ok(()), "{text:?}");
        }
        for text in ["a\r", "a\rb", "a\rb\rc\n"] {
            assert!(check_line_ends(text).is_err(), "{text:?}");
        }
    }
}

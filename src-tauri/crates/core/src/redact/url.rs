//! Masks the passwords in URLs and changes nothing else, so a settings file still parses afterwards.

/// What is shown in place of a secret.
pub const MASK: &str = "****";

/// Masks the password of one proxy value, however malformed: all from the user's colon to the last `@`.
pub fn mask_value(value: &str) -> String {
    let Some((login, host)) = value.rsplit_once('@') else { return value.to_owned() };
    let mut user_start = 0;
    while let Some((scheme, _)) = login[user_start..].split_once("://")
        && !scheme.contains(':')
    {
        user_start += scheme.len() + "://".len();
    }
    match login[user_start..].find(':') {
        Some(colon) => format!("{}:{MASK}@{host}", &login[..user_start + colon]),
        None => value.to_owned(),
    }
}

/// Masks the password of every `user:password@host` in running text.
pub fn mask_text(text: &str) -> String {
    let mask_line = |line: &str| -> String {
        if line.contains('@') {
            line.split_inclusive(char::is_whitespace).map(mask_value).collect()
        } else {
            line.to_owned()
        }
    };
    text.split_inclusive('\n').map(mask_line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_passwords_that_no_url_parser_would_find() {
        for (value, masked) in [
            ("http://al:p%40ss@proxy:1", "http://al:****@proxy:1"),
            ("http://al:p@s#s/ x@proxy:1", "http://al:****@proxy:1"),
            ("http://http://al:a://b@proxy", "http://http://al:****@proxy"),
            ("al:secret@proxy", "al:****@proxy"),
            ("http://al@proxy:1", "http://al@proxy:1"),
        ] {
            assert_eq!(mask_value(value), masked);
        }
    }

    #[test]
    fn masks_inside_text() {
        assert_eq!(
            mask_text("export A=http://u:one@p:1\nB='https://v:two@q' # note: ask it@corp"),
            "export A=http://u:****@p:1\nB='https://v:****@q' # note: ask it@corp"
        );
    }
}

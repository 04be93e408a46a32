//! Tells an HTTP proxy's own responses from those that it passes on.

use clearway_core::route::FailureKind;

use crate::error::DialError;
use crate::http::ResponseHead;

/// How proxies that mark their error pages in no other way name themselves in `Server`.
const PROXY_SERVERS: [&str; 5] = ["squid", "tinyproxy", "privoxy", "zscaler", "mitmproxy"];

impl ResponseHead {
    /// Whether a proxy made this error itself, in place of the origin's response.
    pub fn is_proxy_error(&self) -> bool {
        let fields = &self.fields;
        let is_proxy = |server: &str| {
            let server = server.to_ascii_lowercase();
            PROXY_SERVERS.iter().any(|name| server.starts_with(name))
        };
        self.status == 407
            || self.status >= 400
                && (fields.get("x-squid-error").is_some()
                    // Of several entries the last is the nearest proxy's; the others may be the origin's CDN.
                    || fields.list("proxy-status").last().is_some_and(|last| last.contains("error="))
                    || fields.get("server").is_some_and(is_proxy))
    }

    /// This response from a proxy, as an error.
    pub fn refusal(&self) -> DialError {
        let mut detail =
            format!("the proxy answered {}", String::from_utf8_lossy(self.status_text()));
        if let Some(reason) = self.fields.get("x-squid-error").or(self.fields.get("proxy-status")) {
            detail = format!("{detail} ({reason})");
        }
        let fault = match self.status {
            407 => FailureKind::SignInRequired {
                schemes: self.challenges().map(|(scheme, _)| scheme.to_owned()).collect(),
            },
            status => FailureKind::ProxyStatus(status),
        };
        DialError::new(fault, detail)
    }

    /// Each scheme that a 407 offers, with its token or first parameter.
    pub(crate) fn challenges(&self) -> impl Iterator<Item = (&str, &str)> {
        let unquoted = |value| str::split(value, '"').step_by(2);
        let parts = self.fields.all("proxy-authenticate").flat_map(unquoted);
        parts
            .flat_map(|part| part.split(','))
            .map(|item| item.trim().split_once(' ').unwrap_or((item.trim(), "")))
            .filter(|(scheme, _)| !scheme.is_empty() && !scheme.contains('='))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_schemes_from_one_field_or_many() {
        let text = "HTTP/1.1 407 No\r\nProxy-Authenticate: Negotiate, Basic realm=\"Acme, Inc x\", \
                    charset=\"UTF-8\"\r\nproxy-authenticate: NTLM abc=\r\n\r\n";
        let head = ResponseHead::take(&mut text.into()).unwrap().unwrap();
        assert_eq!(
            head.challenges().collect::<Vec<_>>(),
            [("Negotiate", ""), ("Basic", "realm="), ("NTLM", "abc=")]
        );
    }
}

//! Why a PAC file gives no answer.

/// A failure to fetch, load or run a PAC file.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PacError {
    #[error("it cannot be fetched: {0}")]
    Unreachable(String),
    #[error("it cannot be read: {0}")]
    Unreadable(String),
    #[error(
        "its server sent a web page instead; if this network has a login page, open it in a browser"
    )]
    WebPage,
    #[error("it does not finish in time")]
    TimedOut,
    #[error("its script fails: {0}")]
    Script(String),
}

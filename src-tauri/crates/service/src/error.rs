//! Why the engine could not do what was asked.

use std::io;
use std::path::{Path, PathBuf};

use clearway_core::problem::Problem;
use clearway_os::keychain::KeychainError;
use clearway_os::paths::PathsError;

use crate::api::form::FieldError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Paths(#[from] PathsError),
    #[error(transparent)]
    Edit(#[from] clearway_edit::Error),
    #[error("{0}")]
    Input(#[from] Problem),
    #[error("the password was not stored: {0}")]
    Keychain(#[from] KeychainError),
    #[error(transparent)]
    Client(#[from] crate::ClientError),
    #[error("cannot {verb} {path}: {cause}")]
    Io { verb: &'static str, path: PathBuf, cause: io::Error },
    #[error("cannot read the log: {0}")]
    Log(#[source] io::Error),
    #[error(transparent)]
    Url(#[from] clearway_core::settings::WebUrlError),
    #[error("there is no {kind} `{name}`; {}", choices(.known))]
    Unknown { kind: &'static str, name: String, known: Vec<String> },
    #[error("{}", .0.iter().map(|error| error.message.as_str()).collect::<Vec<_>>().join("; "))]
    Form(Vec<FieldError>),
    #[error("profile `{0}` has no `user`; add one to it in the settings, then sign in")]
    NoUser(String),
    #[error(
        "nothing on 127.0.0.1 verifies as cluster `{0}`; start it and forward its port, or pass --no-verify"
    )]
    NotOnLocalhost(String),
    #[error("cluster `{0}` is not on this computer, and a remote cluster is never rewritten")]
    Remote(String),
    #[error("{address}: {cause}")]
    Pac { address: String, cause: clearway_pac::PacError },
    #[error("no proxy is waiting to be confirmed; `clearway status` shows which one is in use")]
    NothingToConfirm,
    #[error(transparent)]
    Root(#[from] clearway_os::elevate::RootError),
    #[error("it needs root's rights; `clearway apply` or its switch under Tools asks for them")]
    NeedsRoot,
    #[error("{what} has not come back ({why}); see its own log")]
    NotBack { what: String, why: String },
    #[error("{what} did not come back ({why}), so the change has been undone; {}", if *.is_back { "it runs again as before" } else { "it does not start without it either, so see its own log" })]
    RolledBack { what: String, why: String, is_back: bool },
    #[error(
        "no root that was added to this computer's store signs the web here; get your company's from your IT team, and give its file"
    )]
    NoRoot,
    #[error(transparent)]
    Cluster(#[from] clearway_inspect::cluster::ClusterError),
    #[error(transparent)]
    Trace(#[from] clearway_inspect::trace::TraceError),
    #[error(transparent)]
    Bridge(#[from] clearway_inspect::grpc::BridgeError),
    #[error("your company has locked this in {}; ask your IT team", .0.display())]
    Locked(PathBuf),
    #[error(
        "the relay could not start at login from here; move Clearway to Applications, and open it there"
    )]
    NotInstalled,
    #[error("these changes could not be taken back: {}; `clearway undo ID` tries one again", .0.join(", "))]
    NotTakenBack(Vec<String>),
    #[error("the relay's address is still in {}; correct that, and run this again", .0.join(", "))]
    RelayLeftIn(Vec<String>),
    #[error("this change is no longer on offer; look at it again")]
    Expired,
    #[error("port {taken} is taken, so the relay listens on {port}; run this again")]
    RelayMoved { taken: u16, port: u16 },
    #[error("the background service has not ended in time; see its log")]
    StillRunning,
    #[error("Clearway's engine is already running")]
    AlreadyRunning,
    #[error("Clearway's engine is stopping; try again")]
    Stopping,
}

impl Error {
    pub(crate) fn io(verb: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { verb, path: path.to_owned(), cause }
    }

    pub(crate) fn unknown(
        kind: &'static str,
        name: &str,
        known: impl IntoIterator<Item = impl ToString>,
    ) -> Self {
        let known = known.into_iter().map(|name| name.to_string()).collect();
        Self::Unknown { kind, name: name.to_owned(), known }
    }
}

fn choices(known: &[String]) -> String {
    match known {
        [] => "there is none yet".to_owned(),
        _ => format!("pick one of {}", known.join(", ")),
    }
}

//! Asks a Docker engine's API, over its socket or from a shell beside it.

use std::io;
use std::path::Path;

use clearway_core::vars::Vars;
use clearway_os::process::{self, RunError};
use clearway_targets::docker::Access;
use reqwest::{Certificate, Client, ClientBuilder, Identity};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) body: Value,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ApiError {
    #[error("the engine does not answer in time")]
    TimedOut,
    #[error("the engine is not running, or you may not use it ({})", root_cause(.0))]
    Unreachable(#[from] reqwest::Error),
    #[error("its TLS files cannot be read ({0})")]
    Certificates(#[from] io::Error),
    #[error("{0}")]
    Run(RunError),
    #[error("no engine answers there ({0})")]
    NoEngine(String),
    #[error("Clearway cannot reach an engine at {0}")]
    Unsupported(String),
}

pub(crate) async fn get(
    access: &Access,
    path: &str,
    vars: &Vars,
    deadline: Instant,
) -> Result<Reply, ApiError> {
    // With no roots named, reqwest would read the system's for every request.
    let client = Client::builder().no_proxy().tls_certs_only([]);
    let (client, base) = match access {
        Access::Exec(command) => return from_inside(command, path, vars, deadline).await,
        Access::Unsupported(address) => return Err(ApiError::Unsupported(address.clone())),
        Access::Socket(socket) => (client.unix_socket(socket.as_path()), "http://docker".into()),
        Access::Tcp { address, certificates: None } => (client, format!("http://{address}")),
        Access::Tcp { address, certificates: Some(folder) } => {
            (with_certificates(client, folder)?, format!("https://{address}"))
        }
    };
    let exchange = async {
        let response = client.build()?.get(format!("{base}{path}")).send().await?;
        Ok(Reply::new(response.status().as_u16(), &response.text().await?))
    };
    timeout_at(deadline, exchange).await.unwrap_or(Err(ApiError::TimedOut))
}

fn with_certificates(client: ClientBuilder, folder: &Path) -> Result<ClientBuilder, ApiError> {
    let read = |name| std::fs::read(folder.join(name));
    let client = client.tls_certs_only(Certificate::from_pem_bundle(&read("ca.pem")?)?);
    Ok(match (read("cert.pem"), read("key.pem")) {
        (Ok(cert), Ok(key)) => client.identity(Identity::from_pem(&[cert, key].join(&b'\n'))?),
        _ => client,
    })
}

async fn from_inside(
    command: &[String],
    path: &str,
    vars: &Vars,
    deadline: Instant,
) -> Result<Reply, ApiError> {
    let argv: Vec<_> = command.iter().map(String::as_str).chain(["sh"]).collect();
    let script = format!("path='{}'\n{}", path.replace('\'', "%27"), include_str!("ask.sh"));
    let output = process::run(&argv, vars, script.as_bytes(), deadline).await;
    let output = output.map_err(|error| match error {
        RunError::TimedOut { .. } => ApiError::TimedOut,
        other => ApiError::Run(other),
    })?;
    Reply::parse(&output.stdout).ok_or_else(|| {
        ApiError::NoEngine(output.stderr.lines().last().unwrap_or("it printed nothing").to_owned())
    })
}

impl Reply {
    fn new(status: u16, body: &str) -> Self {
        Self { status, body: serde_json::from_str(body).unwrap_or_default() }
    }

    /// A login's banner may come first.
    fn parse(printed: &str) -> Option<Self> {
        let (head, body) = printed[printed.find("HTTP/1.")?..].split_once("\r\n\r\n")?;
        Some(Self::new(head.split(' ').nth(1)?.parse().ok()?, body))
    }

    pub(crate) fn text(&self, key: &str) -> &str {
        self.body.get(key).and_then(Value::as_str).unwrap_or_default()
    }
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

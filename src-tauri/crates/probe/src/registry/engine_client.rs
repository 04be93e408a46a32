//! Reads a container engine's proxy settings, and makes it contact a registry.

use clearway_core::proxy::Vars;
use clearway_core::redact::mask_text;
use clearway_edit::Location;
use clearway_os::process::Output;
use clearway_targets::guest::{ContainerEngine, EngineKind};
use clearway_targets::runtimes::Instance;
use percent_encoding::percent_decode_str;
use tokio::time::Instant;

use super::api::{self, DockerApiError, Reply};
use crate::registry::protocol::{self, Image};
use crate::shell;

/// Talks to one container engine, through its API or a shell in its VM.
#[derive(Clone, Copy)]
pub(crate) struct EngineClient<'a> {
    pub(crate) instance: &'a Instance,
    pub(crate) engine: &'a ContainerEngine,
    pub(crate) vars: &'a Vars,
    pub(crate) deadline: Instant,
}

impl EngineClient<'_> {
    /// Its proxy variables, without credentials.
    pub(crate) async fn variables(self) -> Result<Vars, DockerApiError> {
        if self.engine.kind != EngineKind::Docker {
            let stdout = self.script(None).await?;
            let pairs =
                stdout.lines().filter_map(|line| line.strip_prefix("variable ")?.split_once('='));
            return Ok(protocol::engine_vars(pairs));
        }
        let info = self.docker("/info").await?;
        if info.body.get("BuildahVersion").is_some() {
            return Err(DockerApiError::NoEngine(
                "the socket belongs to Podman, which is tested through a shell".to_owned(),
            ));
        }
        if info.status != 200 {
            return Err(DockerApiError::NoEngine(format!("it returned status {}", info.status)));
        }
        let names =
            [("HTTP_PROXY", "HttpProxy"), ("HTTPS_PROXY", "HttpsProxy"), ("NO_PROXY", "NoProxy")];
        Ok(protocol::engine_vars(names.map(|(name, key)| (name, info.text(key)))))
    }

    /// The engine's error message, or `None` if the registry responded as expected.
    pub(crate) async fn fetch(
        self,
        name: &str,
        image: &Image,
    ) -> Result<Option<String>, DockerApiError> {
        if self.engine.kind == EngineKind::Docker {
            let reply = self.docker(&format!("/distribution/{name}/json")).await?;
            return Ok((reply.status != 200).then(|| reply.text("message").to_owned()));
        }
        let stdout = self.script(Some(&image.absent())).await?;
        let message = stdout.lines().find_map(|line| line.strip_prefix("said "));
        let message = message
            .ok_or_else(|| DockerApiError::NoEngine("it did not start the pull".to_owned()))?;
        // gRPC and the tools' logs each have their own way to quote it.
        let message = percent_decode_str(message.trim().trim_end_matches('"'))
            .decode_utf8_lossy()
            .replace("\\\"", "\"");
        match protocol::says_absent(&message) {
            Some(is_absent) => Ok((!is_absent).then_some(message)),
            None => Err(DockerApiError::Refused(mask_text(&message))),
        }
    }

    async fn docker(self, path: &str) -> Result<Reply, DockerApiError> {
        if let Some(access) = &self.instance.docker {
            return api::get(access, path, self.deadline).await;
        }
        let output = self.run(&[("path", path)], include_str!("docker.sh")).await?;
        Reply::parse(&output.stdout).ok_or_else(|| DockerApiError::NoEngine(output.error_message()))
    }

    async fn script(self, image: Option<&str>) -> Result<String, DockerApiError> {
        let (image, remote) =
            (image.unwrap_or_default(), if self.instance.serves_podman { "--remote" } else { "" });
        let body = if self.engine.kind == EngineKind::Podman {
            include_str!("podman.sh")
        } else {
            include_str!("containerd.sh")
        };
        let variables = [("image", image), ("remote", remote), ("request", &pull_request(image))];
        self.run(&variables, body)
            .await?
            .into_stdout()
            .map_err(|error| DockerApiError::Refused(error.0))
    }

    async fn run(self, variables: &[(&str, &str)], body: &str) -> Result<Output, DockerApiError> {
        let socket = [("socket", self.engine.socket.as_deref().unwrap_or_default())];
        let place = self.instance.location.as_ref().unwrap_or(&Location::Own);
        let variables = [&socket, variables].concat();
        Ok(shell::run(place, &variables, body, self.vars, self.deadline).await?)
    }
}

/// CRI's `PullImageRequest` in a gRPC frame, as a format for `printf`. It is field 1 within field 1.
fn pull_request(image: &str) -> String {
    let first_field = |content: &[u8]| {
        let (low, high) = (content.len() as u8 & 0x7f, (content.len() >> 7) as u8);
        let varint: &[u8] = if high == 0 { &[low] } else { &[low | 0x80, high] };
        [&[0x0a], varint, content].concat()
    };
    let message = first_field(&first_field(image.as_bytes()));
    let head = [0].into_iter().chain((message.len() as u32).to_be_bytes());
    head.chain(message).map(|byte| format!("\\{byte:03o}")).collect()
}

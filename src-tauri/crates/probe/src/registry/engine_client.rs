//! Has an engine say what its proxy is, and try the registry by itself.

use clearway_core::proxy::vars::Vars;
use clearway_core::redact::mask_text;
use clearway_edit::Location;
use clearway_targets::guest::{ContainerEngine, EngineKind};
use clearway_targets::runtimes::Instance;
use percent_encoding::percent_decode_str;
use tokio::time::Instant;

use super::api::{self, ApiError, Reply};
use crate::registry::protocol::{self, Image};
use crate::shell;

#[derive(Clone, Copy)]
pub(crate) struct EngineClient<'a> {
    pub(crate) instance: &'a Instance,
    pub(crate) engine: &'a ContainerEngine,
    pub(crate) vars: &'a Vars,
    pub(crate) deadline: Instant,
}

impl EngineClient<'_> {
    /// Its proxy variables, without credentials.
    pub(crate) async fn variables(self) -> Result<Vars, ApiError> {
        if self.engine.kind != EngineKind::Docker {
            let printed = self.script(None).await?;
            let pairs =
                printed.lines().filter_map(|line| line.strip_prefix("variable ")?.split_once('='));
            return Ok(protocol::engine_vars(pairs));
        }
        let info = self.docker("/info").await?;
        if info.body.get("BuildahVersion").is_some() {
            return Err(ApiError::NoEngine(
                "it is Podman's, which is asked through a shell".to_owned(),
            ));
        }
        if info.status != 200 {
            return Err(ApiError::NoEngine(format!("it answers with status {}", info.status)));
        }
        let names =
            [("HTTP_PROXY", "HttpProxy"), ("HTTPS_PROXY", "HttpsProxy"), ("NO_PROXY", "NoProxy")];
        Ok(protocol::engine_vars(names.map(|(name, key)| (name, info.text(key)))))
    }

    /// The engine's error, unless the registry has answered it as it should.
    pub(crate) async fn fetch(self, name: &str, image: &Image) -> Result<Option<String>, ApiError> {
        if self.engine.kind == EngineKind::Docker {
            let reply = self.docker(&format!("/distribution/{name}/json")).await?;
            return Ok((reply.status != 200).then(|| reply.text("message").to_owned()));
        }
        let printed = self.script(Some(&image.absent())).await?;
        let said = printed.lines().find_map(|line| line.strip_prefix("said "));
        let said =
            said.ok_or_else(|| ApiError::NoEngine("it takes no request to pull".to_owned()))?;
        // gRPC and the tools' logs each have their own way to quote it.
        let said = percent_decode_str(said.trim().trim_end_matches('"'))
            .decode_utf8_lossy()
            .replace("\\\"", "\"");
        match protocol::says_absent(&said) {
            Some(is_absent) => Ok((!is_absent).then_some(said)),
            None => Err(ApiError::Refused(mask_text(&said))),
        }
    }

    async fn docker(self, path: &str) -> Result<Reply, ApiError> {
        if let Some(access) = &self.instance.docker {
            return api::get(access, path, self.deadline).await;
        }
        let output = self.run(&[("path", path)], include_str!("docker.sh")).await?;
        Reply::parse(&output.stdout).ok_or_else(|| ApiError::NoEngine(output.error_message()))
    }

    async fn script(self, image: Option<&str>) -> Result<String, ApiError> {
        let (image, remote) =
            (image.unwrap_or_default(), if self.instance.serves_podman { "--remote" } else { "" });
        let body = if self.engine.kind == EngineKind::Podman {
            include_str!("podman.sh")
        } else {
            include_str!("containerd.sh")
        };
        let variables = [("image", image), ("remote", remote), ("request", &pull_request(image))];
        self.run(&variables, body).await?.into_stdout().map_err(|error| ApiError::Refused(error.0))
    }

    async fn run(
        self,
        variables: &[(&str, &str)],
        body: &str,
    ) -> Result<clearway_os::process::Output, ApiError> {
        let socket = [("socket", self.engine.socket.as_deref().unwrap_or_default())];
        let place = self.instance.location.as_ref().unwrap_or(&Location::Own);
        Ok(shell::run(place, &[&socket, variables].concat(), body, self.vars, self.deadline)
            .await?)
    }
}

/// CRI's `PullImageRequest` in a gRPC frame, as a format for `printf`. It is field 1 within field 1.
fn pull_request(image: &str) -> String {
    let first_field = |content: &[u8]| {
        let length = content.len();
        let varint =
            if length < 0x80 { vec![length] } else { vec![length & 0x7f | 0x80, length >> 7] };
        [0x0a]
            .into_iter()
            .chain(varint.into_iter().map(|byte| byte as u8))
            .chain(content.iter().copied())
            .collect::<Vec<u8>>()
    };
    let message = first_field(&first_field(image.as_bytes()));
    let head = [0].into_iter().chain((message.len() as u32).to_be_bytes());
    head.chain(message).map(|byte| format!("\\{byte:03o}")).collect()
}

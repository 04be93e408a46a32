//! Follows a pull past the manifest, since a registry keeps its layers on other hosts.
//!
//! An engine cannot be asked for that without storing the image, so this computer asks, anonymously
//! and through the engine's own proxy.

use clearway_core::proxy::upstream::ProxyChoice;
use clearway_core::proxy::url::ProxyUrl;
use clearway_core::route::attempt::FailureKind;
use clearway_dial::{GetRequest, Trust};
use reqwest::header::{ACCEPT, LOCATION, RANGE, WWW_AUTHENTICATE};
use reqwest::{Certificate, Client, Proxy, Response, StatusCode};
use serde_json::Value;
use tokio::time::timeout_at;
use url::Url;

use crate::ProbeContext;
use crate::registry::protocol::Image;

const MANIFESTS: &str = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json";
/// A sign-in and a few redirects.
const MAX_REQUESTS: usize = 6;
/// As much as registries accept of a manifest.
const LARGEST: usize = 4 << 20;

/// The first host on the way to a layer that the proxy refuses. `None` also where that stays unknown.
pub(super) async fn denied_host(
    image: &Image,
    proxy: &ProxyUrl,
    ctx: &ProbeContext,
) -> Option<String> {
    let roots = ctx.own_roots().iter().filter_map(|der| Certificate::from_der(der).ok());
    let client = Client::builder().proxy(Proxy::all(proxy.to_string()).ok()?).tls_certs_only(roots);
    let client = client.redirect(reqwest::redirect::Policy::none()).build().ok()?;
    let mut pull = Pull { client, image, token: None, stuck_at: None };
    timeout_at(ctx.deadline, pull.reach_a_layer()).await.ok()?;
    // reqwest does not say what the proxy answered.
    let url = pull.stuck_at?.join("/").ok()?;
    let attempt = ctx
        .attempt(&GetRequest::new(
            url.clone(),
            ProxyChoice::Proxy(proxy.clone()),
            Trust::unverified(),
        ))
        .await;
    matches!(attempt.failure()?.fault, FailureKind::ProxyStatus(..500))
        .then_some(url.host_str()?.to_owned())
}

struct Pull<'p> {
    client: Client,
    image: &'p Image,
    token: Option<String>,
    /// The request that got no answer, or a refusal from another host than the registry.
    stuck_at: Option<Url>,
}

impl Pull<'_> {
    async fn reach_a_layer(&mut self) -> Option<Response> {
        let mut manifest =
            json(self.get(&format!("manifests/{}", self.image.version)).await?).await?;
        if let Some(digest) = manifest["manifests"][0]["digest"].as_str() {
            manifest = json(self.get(&format!("manifests/{digest}")).await?).await?;
        }
        self.get(&format!("blobs/{}", manifest["layers"][0]["digest"].as_str()?)).await
    }

    async fn get(&mut self, path: &str) -> Option<Response> {
        let mut url = self.image.url.join(&format!("./{}/{path}", self.image.repository)).ok()?;
        for _ in 0..MAX_REQUESTS {
            let mut request = self.client.get(url.clone()).header(ACCEPT, MANIFESTS);
            if path.starts_with("blobs") {
                request = request.header(RANGE, "bytes=0-0");
            }
            let is_the_registry = url.origin() == self.image.url.origin();
            if let Some(token) = self.token.as_ref().filter(|_| is_the_registry) {
                request = request.bearer_auth(token);
            }
            self.stuck_at = (!is_the_registry).then(|| url.clone());
            let response = request.send().await.ok()?;
            let header = |name| response.headers().get(name)?.to_str().ok();
            match response.status() {
                status if status.is_redirection() => url = url.join(header(LOCATION)?).ok()?,
                StatusCode::UNAUTHORIZED if self.token.is_none() => {
                    self.sign_in(header(WWW_AUTHENTICATE)?).await?
                }
                status => {
                    self.stuck_at.take_if(|_| status.is_success());
                    return status.is_success().then_some(response);
                }
            }
        }
        None
    }

    async fn sign_in(&mut self, challenge: &str) -> Option<()> {
        let parameter =
            |name: &str| challenge.split_once(&format!("{name}=\""))?.1.split('"').next();
        let mut url: Url = parameter("realm")?.parse().ok()?;
        url.query_pairs_mut()
            .append_pair("scope", &format!("repository:{}:pull", self.image.repository));
        url.query_pairs_mut()
            .extend_pairs(parameter("service").map(|service| ("service", service)));
        self.stuck_at = Some(url.clone());
        let answer = json(self.client.get(url).send().await.ok()?).await?;
        self.token = Some(answer["token"].as_str().or(answer["access_token"].as_str())?.to_owned());
        Some(())
    }
}

async fn json(mut response: Response) -> Option<Value> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.ok()?.filter(|_| body.len() < LARGEST) {
        body.extend(chunk);
    }
    serde_json::from_slice(&body).ok()
}

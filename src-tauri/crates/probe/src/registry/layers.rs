//! Follows a pull past the manifest, because registries often serve layers from other hosts.
//!
//! The engine would store the image, so this computer makes the requests, anonymously and through
//! the engine's proxy.

use clearway_core::proxy::{ProxyChoice, ProxyUrl};
use clearway_core::route::FailureKind;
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
/// The limit that registries put on a manifest.
const MAX_MANIFEST_BYTES: usize = 4 << 20;

/// The first host on the path to a layer that the proxy refuses. `None` also where that stays unknown.
pub(super) async fn denied_host(
    image: &Image,
    proxy: &ProxyUrl,
    ctx: &ProbeContext,
) -> Option<String> {
    let roots = ctx.trusted_cas().iter().filter_map(|der| Certificate::from_der(der).ok());
    let client = Client::builder().proxy(Proxy::all(proxy.to_string()).ok()?).tls_certs_only(roots);
    let client = client.redirect(reqwest::redirect::Policy::none()).build().ok()?;
    let mut pull = LayerFetch { client, image, token: None, failed_url: None };
    timeout_at(ctx.deadline, pull.reach_a_layer()).await.ok()?;
    // reqwest does not say what the proxy answered.
    let url = pull.failed_url?.join("/").ok()?;
    let host = url.host_str()?.to_owned();
    let request = GetRequest::new(url, ProxyChoice::Proxy(proxy.clone()), Trust::unverified());
    let attempt = ctx.attempt(&request).await;
    matches!(attempt.failure()?.fault, FailureKind::ProxyStatus(..500)).then_some(host)
}

struct LayerFetch<'p> {
    client: Client,
    image: &'p Image,
    token: Option<String>,
    /// The request that got no answer, or a refusal from another host than the registry.
    failed_url: Option<Url>,
}

impl LayerFetch<'_> {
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
            self.failed_url = (!is_the_registry).then(|| url.clone());
            let response = request.send().await.ok()?;
            let header = |name| response.headers().get(name)?.to_str().ok();
            match response.status() {
                status if status.is_redirection() => url = url.join(header(LOCATION)?).ok()?,
                StatusCode::UNAUTHORIZED if self.token.is_none() => {
                    self.fetch_token(header(WWW_AUTHENTICATE)?).await?
                }
                status => {
                    self.failed_url.take_if(|_| status.is_success());
                    return status.is_success().then_some(response);
                }
            }
        }
        None
    }

    async fn fetch_token(&mut self, challenge: &str) -> Option<()> {
        let parameter =
            |name: &str| challenge.split_once(&format!("{name}=\""))?.1.split('"').next();
        let mut url: Url = parameter("realm")?.parse().ok()?;
        let scope = format!("repository:{}:pull", self.image.repository);
        let service = parameter("service").map(|service| ("service", service));
        url.query_pairs_mut().append_pair("scope", &scope).extend_pairs(service);
        self.failed_url = Some(url.clone());
        let answer = json(self.client.get(url).send().await.ok()?).await?;
        self.token = Some(answer["token"].as_str().or(answer["access_token"].as_str())?.to_owned());
        Some(())
    }
}

async fn json(mut response: Response) -> Option<Value> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.ok()?.filter(|_| body.len() < MAX_MANIFEST_BYTES)
    {
        body.extend(chunk);
    }
    serde_json::from_slice(&body).ok()
}

//! What a shell on the engine's machine says about the agent and the CA certificates there.

use clearway_agent::paths::PROGRAM;
use clearway_agent::protocol::Status;
use clearway_core::Problem;
use clearway_dial::roots::certificates_in;
use clearway_edit::Location;
use clearway_os::trust::public_roots;
use clearway_targets::guest::GuestInfo;
use rustls_pki_types::CertificateDer;

use crate::{ProbeContext, shell};

pub(super) struct GuestReport {
    pub(super) is_installed: bool,
    /// `None` unless the agent is running.
    pub(super) status: Option<Status>,
    /// Those that came with the machine's distribution, which stand for an image's.
    stock_roots: Vec<CertificateDer<'static>>,
}

impl GuestReport {
    pub(super) async fn read(
        location: &Location,
        info: &GuestInfo,
        ctx: &ProbeContext,
    ) -> Result<Self, Problem> {
        let [bundle, anchors] =
            [&info.bundle, &info.anchors].map(|path| path.as_deref().unwrap_or("/dev/null"));
        let variables = [("agent", PROGRAM), ("bundle", bundle), ("anchors", anchors)];
        let script = include_str!("inspect.sh");
        let output = shell::run(location, &variables, script, &ctx.vars, ctx.deadline).await;
        let output = output.map_err(Problem::new)?;
        Self::parse(&output.stdout).ok_or_else(|| Problem::new(output.error_message()))
    }

    fn parse(printed: &str) -> Option<Self> {
        let (all, added) = printed.rsplit_once("\nend\n")?.0.split_once("\nadded\n")?;
        let status = all.lines().find_map(|line| line.strip_prefix("status "));
        let (mut stock_roots, added) =
            (certificates_in(all.as_bytes()), certificates_in(added.as_bytes()));
        stock_roots.retain(|root| !added.contains(root));
        Some(Self {
            is_installed: status.is_some(),
            status: status.and_then(|json| serde_json::from_str(json).ok()),
            stock_roots,
        })
    }

    pub(super) fn is_redirecting(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.problem.is_none())
    }

    /// What a new container trusts.
    pub(super) fn roots(&self, has_shim: bool, ctx: &ProbeContext) -> Vec<CertificateDer<'static>> {
        let mut roots =
            if self.stock_roots.is_empty() { public_roots() } else { self.stock_roots.clone() };
        for trusted in ctx.roots.iter().flat_map(|ca| certificates_in(ca.pem.as_bytes())) {
            roots.retain(|root| *root != trusted);
        }
        let given = self.status.iter().filter(|_| has_shim);
        roots.extend(given.flat_map(|status| certificates_in(status.ca_pem.as_bytes())));
        roots
    }
}

//! Trusting a company's CA certificate. It comes from the OS or from the user, and never from the network.

use std::path::Path;

use clearway_core::route::EngineFix;
use clearway_core::{CaCert, Problem};
use clearway_dial::roots;
use clearway_edit::text::Text;
use clearway_targets::trust::bundle_path;

use crate::action::{Action, Step};
use crate::context::AppContext;
use crate::distro::{self, AgentOp};
use crate::reconcile::engines::{add_reviewed, for_each_engine};
use crate::reconcile::{Planning, add_relay, shell, tools};
use crate::snapshot::Snapshot;
use crate::{Error, engines, routes};

/// More than a company's own chain. A larger file is a bundle of public certificates.
const MAX_CERTS: usize = 8;

/// Has shells, tools, engines and guests trust the CA certificates in a file. With no file, the one in
/// the OS's store that signs HTTPS traffic on this network.
pub(crate) async fn plan(
    app: &AppContext,
    snapshot: &Snapshot,
    file: Option<&Path>,
) -> Result<Action, Error> {
    snapshot.check_inputs()?;
    let certs = match file {
        Some(file) => read_certs(file)?,
        None => {
            let context = routes::probe_context(app, snapshot, &snapshot.vars, app.deadline());
            vec![context.inspection_ca().await.ok_or(Error::NoCaCert)?]
        }
    };
    let names: Vec<_> = certs.iter().map(|cert| cert.name.as_str()).collect();
    let mut action = Action::new(format!("Trust {}", names.join(" and ")));
    let trusting =
        &snapshot.with(|copy| certs.iter().for_each(|cert| copy.stored.persisted.trust(cert)));
    let planning = Planning::by_user(app, trusting);
    add_ca_certs(&mut action, planning, &certs).await;
    add_relay(&mut action, planning);
    shell::add(&mut action, planning, shell::plan(app, trusting));
    let (distros, hosts) =
        tokio::join!(distro::find(app, snapshot), engines::find_hosts(app, snapshot));
    distro::add_plans(&mut action, planning, &distros, AgentOp::Trust).await;
    let changes =
        certs.into_iter().flat_map(|cert| for_each_engine(&hosts, &EngineFix::Trust(cert)));
    add_reviewed(&mut action, planning, changes.collect(), false);
    Ok(action)
}

/// Adds the CA bundle, and points the managed tools at it. The snapshot already trusts `certs`.
pub(super) async fn add_ca_certs(action: &mut Action, planning: Planning<'_>, certs: &[CaCert]) {
    let snapshot = planning.snapshot;
    action.cautions.extend(certs.iter().map(CaCert::caution));
    // Running programs still name the bundle after an undo, so it then holds the public certificates.
    action.push(Step::CreateIfMissing(bundle_path(&snapshot.user.dirs), tools::ca_bundle(&[])));
    let certs = certs.to_vec();
    action.push(Step::persist(move |saved| certs.iter().for_each(|cert| saved.trust(cert))));
    action.add_plan(tools::ca_bundle_plan(snapshot), planning.origin);
    tools::add(action, planning).await;
}

fn read_certs(file: &Path) -> Result<Vec<CaCert>, Error> {
    let problem = |message| Error::from(Problem::new(message).in_file(file));
    let bytes =
        clearway_edit::read_bytes(file)?.ok_or_else(|| problem("There is no such file."))?;
    // PowerShell saves text as UTF-16.
    let text = Text::decode(&bytes).map(|text| text.as_str().as_bytes().to_vec());
    let mut certs: Vec<_> =
        roots::certificates_in(&text.unwrap_or(bytes)).iter().filter_map(roots::describe).collect();
    certs.dedup();
    match certs.len() {
        0 => Err(problem(
            "This file holds no CA certificate. Ask IT for the company's, as PEM or DER.",
        )),
        1..=MAX_CERTS => Ok(certs),
        _ => Err(problem(
            "This file has too many certificates. Use a file with only your company's CA certificates.",
        )),
    }
}

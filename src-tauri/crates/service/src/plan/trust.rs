//! Trusting a company's root. It comes from the OS or from the user, and never from the network.

use std::path::Path;

use clearway_core::ca_cert::CaCert;
use clearway_core::problem::Problem;
use clearway_core::proxy::vars::Vars;
use clearway_core::settings::Target;
use clearway_dial::roots;
use clearway_edit::text::Text;
use clearway_edit::{Origin, Plan};
use clearway_os::trust::{self as os, TlsClient};
use clearway_targets::trust;
use tokio::time::Instant;

use super::engines::trust_mendings;
use crate::action::Step;
use crate::distro::Wish;
use crate::{Action, App, Error, Snapshot};

impl App {
    /// Plans to have shells, tools, engines and guests trust the roots in a file. With no file, the one
    /// in this computer's store that signs the web on this network.
    pub async fn plan_trust(
        &self,
        snapshot: &Snapshot,
        file: Option<&Path>,
    ) -> Result<Action, Error> {
        snapshot.check_input()?;
        let roots = match file {
            Some(file) => roots_in(file)?,
            None => {
                let ctx =
                    self.probe_context(snapshot, &snapshot.vars, Instant::now() + self.timeout);
                vec![ctx.inspection_ca().await.ok_or(Error::NoRoot)?]
            }
        };
        let names: Vec<_> = roots.iter().map(|root| root.name.as_str()).collect();
        let trusting =
            snapshot.supposing(|stored| roots.iter().for_each(|root| stored.memory.trust(root)));
        let action = self
            .with_roots(Action::new(format!("Trust {}", names.join(" and "))), &trusting, &roots)
            .await;
        let action = self.with_relay(action, &trusting, Origin::User);
        let action = self.with_shell(action, &trusting, self.shell_plan(&trusting), Origin::User);
        let action = self.with_distros(action, &trusting, Wish::Trust, Origin::User).await;
        let engine_hosts = self.find_sites(snapshot).await;
        Ok(self.with_mendings(action, &trusting, trust_mendings(&engine_hosts, &roots), false))
    }

    /// Adds the bundle, and points the tools that are switched on at it. `snapshot` trusts `new` already.
    pub(super) async fn with_roots(
        &self,
        action: Action,
        snapshot: &Snapshot,
        new: &[CaCert],
    ) -> Action {
        let (action, own) =
            (new.iter().map(CaCert::caution).fold(action, Action::cautioning), new.to_vec());
        let public = trust::bundle(&public_roots(), &[]);
        let action = action.then(Step::Seed(trust::bundle_path(&snapshot.user.dirs), public));
        let action = action.remember(move |memory| own.iter().for_each(|root| memory.trust(root)));
        let action = snapshot
            .bundle_plan()
            .map(|plan| Step::Apply(plan, Origin::User))
            .into_iter()
            .fold(action, Action::then);
        self.with_tools(action, snapshot, Origin::User, true).await
    }
}

impl Snapshot {
    pub(crate) fn bundle_plan(&self) -> Option<Plan> {
        Some(trust::plan(&self.user.dirs, self.bundle()?))
    }

    pub(super) fn bundle(&self) -> Option<String> {
        self.keeps(Target::Trust).then(|| trust::bundle(&public_roots(), &self.memory().roots))
    }
}

fn public_roots() -> String {
    os::roots(TlsClient::Go, &Vars::default()).iter().map(roots::pem).collect()
}

fn roots_in(file: &Path) -> Result<Vec<CaCert>, Error> {
    let problem = |message| Problem::new(message).in_file(file);
    let bytes = clearway_edit::read_bytes(file)?.ok_or_else(|| problem("there is no such file"))?;
    // PowerShell saves text as UTF-16.
    let text = Text::decode(&bytes).map(|text| text.as_str().as_bytes().to_vec());
    let mut found: Vec<_> =
        roots::certificates_in(&text.unwrap_or(bytes)).iter().filter_map(roots::describe).collect();
    found.dedup();
    match found.len() {
        0 => Err(problem(
            "this holds no certificate of a CA; ask your IT team for the root, as PEM or DER",
        )
        .into()),
        1..=8 => Ok(found),
        _ => {
            Err(problem("this is a whole bundle; give a file with only your company's roots")
                .into())
        }
    }
}

//! The developer tools' own settings.

use std::path::Path;

use clearway_core::problem::Problem;
use clearway_core::proxy::bypass::BypassEntry;
use clearway_core::proxy::upstream::Upstream;
use clearway_core::proxy::url::ProxyUrl;
use clearway_core::settings::{ProfileProxy, Target};
use clearway_edit::{Backend, Content, Location, Origin, Plan};
use clearway_targets::tools::{self, Tool, ToolSettings, container_host};

use super::tool_sign_ins::{Move, SignInMover};
use crate::action::Step;
use crate::engine::RunMode;
use crate::{Action, App, Snapshot};

/// What one tool that is switched on is to get.
pub(crate) struct ToolPlan {
    pub(crate) tool: &'static Tool,
    pub(crate) plan: Result<(Plan, ToolSettings), Problem>,
    /// Why the plan does not give it the relay, although that is on.
    pub(crate) keeps_sign_in: Option<Problem>,
    moves: Vec<Move>,
}

impl App {
    /// Adds each tool that is switched on. Without `may_ask`, not one that needs root, and no sign-in moves.
    pub(super) async fn with_tools(
        &self,
        mut action: Action,
        snapshot: &Snapshot,
        origin: Origin,
        may_ask: bool,
    ) -> Action {
        let planned = self.plan_tools(snapshot, may_ask.then_some(&action)).await;
        for ToolPlan { tool, plan, keeps_sign_in, moves } in planned {
            for one in moves {
                action = one.add_to(action, snapshot, tool.title).await;
            }
            action = action.noting(keeps_sign_in);
            match plan.and_then(|(plan, _)| Ok((self.journal.preview(&plan)?, plan))) {
                Ok((outlook, _)) if outlook.files.is_empty() => {}
                Ok((outlook, plan)) if outlook.needs_root && !may_ask => {
                    action = action.noting([format!(
                        "`{}` needs root's rights; `clearway apply` asks for them.",
                        plan.target.id()
                    )]);
                }
                Ok((_, plan)) => action = action.then(Step::Apply(plan, origin)),
                Err(problem) => action.left_alone.push(problem),
            }
        }
        action
    }

    /// The plans that may be applied with nobody there to agree.
    pub(crate) async fn tool_plans(&self, snapshot: &Snapshot) -> Vec<ToolPlan> {
        self.plan_tools(snapshot, None).await
    }

    /// `reviewed` is the action that the plans go into, if the user gets to see it first.
    async fn plan_tools(&self, snapshot: &Snapshot, reviewed: Option<&Action>) -> Vec<ToolPlan> {
        let own = |target: Target, path: &Path| -> Result<Content, Problem> {
            let now = self.tool_file(path)?;
            // A damaged journal stops the write, and says why.
            Ok(self.journal.without(target, path, now.clone()).unwrap_or(now))
        };
        let kept =
            tools::ALL.iter().filter(|tool| tool.exists_here() && snapshot.keeps(tool.target));
        let mut kept: Vec<_> = kept
            .map(|tool| (tool, tool.sign_ins(&snapshot.user, &own).unwrap_or_default()))
            .collect();
        // A tool that has only the user can follow once another has brought the password.
        let lacks_password = |url: &ProxyUrl| {
            url.credentials.as_ref().is_some_and(|own| own.password.expose().is_empty())
        };
        kept.sort_by_key(|(_, sign_ins)| sign_ins.iter().any(lacks_password));

        let to_move = |(tool, sign_ins): &(&Tool, Vec<ProxyUrl>)| {
            let is_due = snapshot.effective.relay.is_some()
                && self.face != RunMode::Distro
                && !sign_ins.is_empty()
                && !self.is_on_relay(snapshot, tool);
            if is_due { sign_ins.clone() } else { Vec::new() }
        };
        let to_move: Vec<_> = kept.iter().map(to_move).collect();
        let pending = reviewed.map_or(&[][..], |action| &action.passwords);
        let mut mover = SignInMover::new(snapshot, to_move.concat(), pending, reviewed.is_some());
        let mut plans = Vec::new();
        for ((tool, sign_ins), to_move) in kept.into_iter().zip(to_move) {
            let (mut moves, mut keeps_sign_in) = (Vec::new(), None);
            for url in &to_move {
                match mover.consider(url).await {
                    Ok(moved) => moves.extend(moved),
                    Err(why) => {
                        let (title, proxy) = (tool.title, &url.endpoint);
                        keeps_sign_in = Some(Problem::new(format!(
                            "{title} keeps its own sign-in to {proxy}, and does not use the relay: {why}"
                        )));
                    }
                }
            }
            let wanted = match (self.face, &keeps_sign_in) {
                (RunMode::Distro, _) => snapshot.wanted_in_distro(tool, &sign_ins),
                (_, Some(_)) => snapshot
                    .supposing(|stored| stored.settings.relay.enabled = false)
                    .wanted(&sign_ins),
                (_, None) => snapshot.wanted(&sign_ins),
            };
            let plan =
                wanted.and_then(|wanted| Ok((tool.plan(&snapshot.user, &wanted, &own)?, wanted)));
            plans.push(ToolPlan { tool, plan, keeps_sign_in, moves });
        }
        plans
    }

    /// Then the sign-in that the journal has for an undo has moved already, and may be out of date.
    fn is_on_relay(&self, snapshot: &Snapshot, tool: &Tool) -> bool {
        let proxies =
            tool.proxies(&snapshot.user, &|_, path| self.tool_file(path)).unwrap_or_default();
        let is_relay =
            |url: &ProxyUrl| snapshot.stored.relay_ports().any(|port| port == url.endpoint.port);
        proxies.iter().any(is_relay) && proxies.iter().all(|url| url.credentials.is_none())
    }

    fn tool_file(&self, path: &Path) -> Result<Content, Problem> {
        let place = if path.is_absolute() { Location::Own } else { Location::System };
        Ok(self.stores.read(&place, path)?.content)
    }
}

impl Snapshot {
    /// The proxies for http and https, as far as a plain setting with no password can say them.
    pub(crate) fn expressible(&self) -> Result<(Option<ProxyUrl>, Option<ProxyUrl>), Problem> {
        let (upstream, profile) = (&self.effective.upstream, &self.choice.profile);
        let signs_in = profile.user.is_some()
            || upstream.proxies().iter().any(|proxy| proxy.credentials.is_some());
        match upstream {
            _ if self.effective.relay.is_some() => {
                Ok((self.effective.relay.clone(), self.effective.relay.clone()))
            }
            Upstream::Direct => Ok((None, None)),
            Upstream::Fixed { http, https } if !signs_in => Ok((http.clone(), https.clone())),
            _ => Err(Problem::new(format!(
                "profile `{}` needs a PAC file or a sign-in, which a tool's setting cannot express; the relay can do it",
                profile.name
            ))),
        }
    }

    /// The link on which new containers look for the relay.
    pub(crate) fn container_link(&self) -> Option<String> {
        container_host(&self.network).link.filter(|_| self.keeps(Target::DockerClient))
    }

    /// Where a profile needs more than a plain setting can say, a tool with a sign-in of its own can
    /// still use the proxy that this is for.
    fn proxies_for(
        &self,
        sign_ins: &[ProxyUrl],
    ) -> Result<(Option<ProxyUrl>, Option<ProxyUrl>), Problem> {
        let own: Vec<_> = sign_ins.iter().map(ProxyUrl::without_credentials).collect();
        self.expressible().or_else(|problem| match &self.effective.upstream {
            Upstream::Fixed { http, https } => {
                let [http, https] =
                    [http, https].map(|proxy| proxy.as_ref().map(ProxyUrl::without_credentials));
                let signs_in = http.iter().chain(&https).any(|proxy| own.contains(proxy));
                if signs_in { Ok((http, https)) } else { Err(problem) }
            }
            _ => own.first().map(|proxy| (Some(proxy.clone()), Some(proxy.clone()))).ok_or(problem),
        })
    }

    /// A distro reaches neither the keychain nor the journal's copies, so it could not put a sign-in back.
    fn wanted_in_distro(
        &self,
        tool: &Tool,
        sign_ins: &[ProxyUrl],
    ) -> Result<ToolSettings, Problem> {
        let wanted = ToolSettings { is_in_distro: true, ..self.wanted(sign_ins)? };
        let relay_signs_in = wanted.is_relay && self.choice.profile.user.is_some();
        let stays = |url: &&ProxyUrl| {
            wanted.https.iter().chain(&wanted.http).any(|proxy| *proxy == url.without_credentials())
        };
        match sign_ins.iter().find(|url| !relay_signs_in && !stays(url)) {
            Some(url) => Err(Problem::new(format!(
                "{} has a sign-in to {} there, which would be lost; switch the relay on and run `clearway login`, or take that sign-in out",
                tool.title, url.endpoint
            ))),
            None => Ok(wanted),
        }
    }

    fn wanted(&self, sign_ins: &[ProxyUrl]) -> Result<ToolSettings, Problem> {
        let ((http, https), is_relay) =
            (self.proxies_for(sign_ins)?, self.effective.relay.is_some());
        let container = container_host(&self.network);
        Ok(ToolSettings {
            http,
            https,
            // A server's host is whatever a kubeconfig says, and would go into other programs' syntax.
            bypass: self
                .effective
                .shell
                .bypass_entries()
                .into_iter()
                .filter(|entry| entry.parse::<BypassEntry>().is_ok())
                .collect(),
            is_relay,
            is_the_systems: self.choice.profile.proxy == ProfileProxy::System,
            container_host: (is_relay || container.link.is_none()).then_some(container.host),
            bundle: self.effective.shell.ca_bundle.clone().zip(self.bundle()),
            network_services: clearway_os::system_settings::network_services(),
            is_in_distro: false,
        })
    }
}

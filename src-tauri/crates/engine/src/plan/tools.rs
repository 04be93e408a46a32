//! The developer tools' own settings.

use clearway_core::bypass::BypassEntry;
use clearway_core::problem::Problem;
use clearway_core::proxy_url::ProxyUrl;
use clearway_core::settings::{ProfileProxy, Target};
use clearway_core::upstream::Upstream;
use clearway_edit::{Origin, Plan};
use clearway_targets::tools::{self, Wanted, container_host};

use crate::action::Step;
use crate::{Action, Engine, Observation};

impl Engine {
    /// Adds each tool that is switched on. Without `may_ask`, not one that needs root.
    pub(super) fn with_tools(
        &self,
        mut action: Action,
        seen: &Observation,
        origin: Origin,
        may_ask: bool,
    ) -> Action {
        for (_, plan) in seen.tool_plans() {
            match plan.and_then(|plan| Ok((self.journal.preview(&plan)?, plan))) {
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
}

impl Observation {
    /// A plan for each tool that is switched on, or why there is none.
    pub(crate) fn tool_plans(&self) -> Vec<(Target, Result<Plan, Problem>)> {
        let kept: Vec<_> = tools::ALL
            .iter()
            .filter(|tool| tool.exists_here() && self.keeps(tool.target))
            .collect();
        let wanted = (!kept.is_empty()).then(|| self.wanted());
        let plan = |tool: &tools::Tool| {
            Some((tool.target, wanted.clone()?.and_then(|wanted| tool.plan(&self.user, &wanted))))
        };
        kept.into_iter().filter_map(plan).collect()
    }

    /// The proxies for http and https, as far as a plain setting with no password can say them.
    pub(crate) fn expressible(&self) -> Result<(Option<ProxyUrl>, Option<ProxyUrl>), Problem> {
        let (upstream, profile) = (&self.handout.upstream, &self.choice.profile);
        let signs_in = profile.user.is_some()
            || upstream.proxies().iter().any(|proxy| proxy.credentials.is_some());
        match upstream {
            _ if self.handout.relay.is_some() => {
                Ok((self.handout.relay.clone(), self.handout.relay.clone()))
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

    fn wanted(&self) -> Result<Wanted, Problem> {
        let ((http, https), is_relay) = (self.expressible()?, self.handout.relay.is_some());
        let container = container_host(&self.network);
        Ok(Wanted {
            http,
            https,
            // A server's host is whatever a kubeconfig says, and would go into other programs' syntax.
            bypass: self
                .handout
                .shell
                .bypass_entries()
                .into_iter()
                .filter(|entry| entry.parse::<BypassEntry>().is_ok())
                .collect(),
            is_relay,
            is_the_systems: self.choice.profile.proxy == ProfileProxy::System,
            container_host: (is_relay || container.link.is_none()).then_some(container.host),
            bundle: self.handout.shell.ca_bundle.clone().zip(self.bundle()),
            network_services: clearway_os::store::network_services(),
        })
    }
}

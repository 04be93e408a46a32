//! The `containers` target: the files that put Clearway's agent to work where an engine runs.

mod support;

use std::path::Path;

use clearway_agent::paths::{ENABLED_FILE, PROGRAM, SHIM_DIR};
use clearway_agent::shim;
use clearway_core::settings::Target;
use clearway_core::shell::quote;
use clearway_edit::{Edit, Location, Plan, Restart};

pub use self::support::{AgentSite, Unsupported};
use crate::runtimes::guest;

/// What the launch script prints when it is ready to read the program from its standard input.
pub const UPLOAD_LINE: &str = "clearway-agent-upload";
const HEADING: &str =
    "# Written by Clearway; edits are lost. `clearway tools off containers` removes it.\n";
const PODMAN_DROP_IN: &str = "/etc/containers/containers.conf.d/zz-clearway-runtime.conf";
const UNIT: &str = "/etc/systemd/system/clearway-agent.service";

/// A build of the agent on this computer.
pub struct AgentBuild<'b> {
    pub path: &'b Path,
    pub size: usize,
    /// SHA-256, in hexadecimal.
    pub digest: String,
}

impl AgentSite<'_> {
    /// The program itself is too large for the journal. The plan's restart installs and removes it.
    pub fn plan(&self, build: &AgentBuild<'_>) -> Plan {
        let about = format!(
            "{HEADING}# While this file exists, {PROGRAM} sends containers' traffic\n# to Clearway's relay, and gives them the CA certificates that you have trusted.\n"
        );
        let mut edits = vec![Edit::generate(ENABLED_FILE, about)];
        let mut podman_runtimes = String::new();
        for (name, real) in self.runtimes_to_shim() {
            let path = format!("{SHIM_DIR}/{name}");
            podman_runtimes += &format!("{name} = [\"{path}\", \"{real}\"]\n");
            edits.push(Edit::generate(path, shim::script(PROGRAM, real)));
        }
        // Podman and Buildah have a list of their own, in which /usr/local comes late.
        if self.info.has_podman && !podman_runtimes.is_empty() {
            let text = format!("{HEADING}[engine.runtimes]\n{podman_runtimes}");
            edits.push(Edit::generate(PODMAN_DROP_IN, text));
        }
        if let Some(user) = self.info.uid.filter(|_| *self.location == Location::Root) {
            edits.push(Edit::generate(UNIT, unit(user, build)));
        }
        let edits = edits.into_iter().map(|edit| edit.at(self.location)).collect();
        let title = format!("Send {} through Clearway", self.instance.title_of("containers"));
        let mut plan = Plan::new(title, Target::Containers, edits);
        plan.restarts.push(self.restart(Some(build.path)));
        plan
    }

    /// Starts the agent or removes it, whichever the files now ask for. Only starting needs the `program`.
    pub fn restart(&self, program: Option<&Path>) -> Restart {
        let script = if *self.location == Location::Root {
            let source = quote(&program.unwrap_or(Path::new(PROGRAM)).to_string_lossy());
            format!("source={source}\n{}", include_str!("restart_service.sh"))
        } else {
            include_str!("restart_in_guest.sh").to_owned()
        };
        Restart {
            location: self.location.clone(),
            what: self.instance.title_of("Clearway's agent"),
            interrupts: String::new(),
            script: format!("agent={PROGRAM} enabled={ENABLED_FILE}\n{script}"),
        }
    }

    /// For a guest's `sh`. It asks for the program if the guest has another, then runs the gateway.
    pub fn launch_script(&self, build: &AgentBuild<'_>) -> String {
        let size = build.size.to_string();
        let variables = [
            ("agent", PROGRAM),
            ("enabled", ENABLED_FILE),
            ("digest", &build.digest),
            ("size", &size),
            ("upload_line", UPLOAD_LINE),
        ];
        guest::script(self.location, &variables, ":") + include_str!("launch.sh")
    }

    /// Each runtime's name and path. One that is where its shim would go is left alone.
    pub fn runtimes_to_shim(&self) -> impl Iterator<Item = (&str, &str)> {
        let runtimes = self.info.oci_runtimes.iter().filter_map(|path| {
            let (folder, name) = path.rsplit_once('/')?;
            (folder != SHIM_DIR).then_some((name, path.as_str()))
        });
        runtimes.filter(|(name, _)| shim::RUNTIMES.contains(name))
    }
}

/// It names the build, so that an upgrade of Clearway shows as a change.
fn unit(user: u32, build: &AgentBuild<'_>) -> String {
    format!(
        "{HEADING}# The agent's SHA-256 is {}.
[Unit]
Description=Sends containers' traffic to Clearway's relay

[Service]
ExecStart={PROGRAM} serve {user}
ExecStopPost=-{PROGRAM} clean-up
Restart=on-failure

[Install]
WantedBy=multi-user.target
",
        build.digest
    )
}

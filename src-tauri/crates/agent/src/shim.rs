//! The script that container engines run in place of runc or crun.

/// The OCI runtimes that get a shim.
pub const RUNTIMES: [&str; 2] = ["runc", "crun"];
/// Tells a shim from a runtime.
pub const HEADING: &str = "#!/bin/sh\n# Written by Clearway; edits are lost.";

/// The shim has the agent edit a container's settings, then runs the runtime whatever became of the agent.
pub fn script(agent: &str, runtime: &str) -> String {
    let runtime = runtime.replace('\'', r"'\''");
    format!(
        r#"{HEADING} `clearway tools off containers` removes it.
runtime='{runtime}'
# A package upgrade may have moved it.
[ -x "$runtime" ] || runtime=$(PATH=/usr/sbin:/usr/bin:/sbin:/bin; command -v "${{runtime##*/}}")
case " $* " in
*" create "* | *" run "* | *" exec "*) {agent} prepare "$runtime" "$@" </dev/null >/dev/null 2>&1 || : ;;
esac
exec "$runtime" "$@"
"#
    )
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn the_runtime_gets_its_arguments_although_the_agent_is_missing_or_fails() {
        for agent in ["/no/such/agent", "false"] {
            let shim = script(agent, "/bin/echo");
            let output = Command::new("sh").args(["-c", &shim, "runc", "create", "a  b"]).output();
            let output = output.unwrap();
            assert_eq!((&output.stdout[..], &output.stderr[..]), (&b"create a  b\n"[..], &b""[..]));
        }
    }
}

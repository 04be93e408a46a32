//! Decisions on Windows's execution policies and PATH, apart from the registry so that every OS tests them.

/// Whether PowerShell would run an unsigned profile. `policies` has each scope's, the strongest first.
pub(super) fn runs_profiles(policies: &[Option<String>], by_default: bool) -> bool {
    let mut policies = policies.iter().flatten().map(|policy| policy.to_lowercase());
    let Some(policy) = policies.find(|policy| policy != "undefined") else { return by_default };
    ["remotesigned", "unrestricted", "bypass"].contains(&policy.as_str())
}

/// A PATH with this folder once at its end, or without it. Every other entry stays as it is spelt.
pub(super) fn path_with(path: &str, folder: &str, is_wanted: bool) -> String {
    let is_it = |entry: &&str| entry.trim_end_matches('\\').eq_ignore_ascii_case(folder);
    if is_wanted == path.split(';').any(|entry| is_it(&entry)) {
        return path.to_owned();
    }
    let others = path.split(';').filter(|entry| !path.is_empty() && !is_it(entry));
    others.chain(is_wanted.then_some(folder)).collect::<Vec<_>>().join(";")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_strongest_policy_that_is_set_decides_on_profiles() {
        let policies =
            |names: &[&str]| names.iter().map(|name| Some((*name).to_owned())).collect::<Vec<_>>();
        assert!(!runs_profiles(&[None], false) && runs_profiles(&[None], true));
        assert!(runs_profiles(&policies(&["Undefined", "RemoteSigned"]), false));
        assert!(!runs_profiles(&policies(&["AllSigned", "Bypass"]), true));
    }

    #[test]
    fn a_folder_joins_the_path_once_and_leaves_no_trace() {
        for path in ["", r"%A%\bin;C:\b;"] {
            let with = path_with(path, r"C:\Clearway", true);
            assert!(
                with.ends_with(r"C:\Clearway") && path_with(&with, r"c:\clearway", true) == with
            );
            assert_eq!(path_with(&with, r"C:\Clearway", false), path);
        }
    }
}

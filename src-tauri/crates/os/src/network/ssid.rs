//! Windows and macOS: the Wi-Fi name, as `netsh wlan show interfaces` or `ipconfig getsummary` prints it.

/// If the program is slow, as just after a wake, the last name stands: none would look like another network.
#[cfg(not(target_os = "linux"))]
pub(super) async fn from_command(argv: &[&str]) -> Option<String> {
    static LAST: tokio::sync::Mutex<Option<String>> = tokio::sync::Mutex::const_new(None);
    let deadline = tokio::time::Instant::now() + std::time::Duration::from_secs(1);
    let output = crate::process::run(argv, &crate::env::current(), b"", deadline).await;
    let mut last = LAST.lock().await;
    if let Ok(output) = output {
        *last = parse(&output.stdout);
    }
    last.clone()
}

/// The label is the same in every language.
fn parse(output: &str) -> Option<String> {
    let pairs = output.lines().filter_map(|line| line.split_once(':'));
    let mut names = pairs.filter(|(label, _)| label.trim() == "SSID").map(|(_, name)| name.trim());
    names.find(|name| !["", "<redacted>"].contains(name)).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_is_not_the_access_points_address_and_may_hold_a_colon() {
        assert_eq!(parse("  BSSID : aa:bb\r\n  SSID      : Corp: 5G\r\n").unwrap(), "Corp: 5G");
        assert_eq!(parse("  SSID : <redacted>\n"), None);
    }
}

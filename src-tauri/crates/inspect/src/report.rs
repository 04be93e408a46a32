//! One text for a help desk, with nothing secret in it.

use std::fmt::Display;

use clearway_core::redact::mask_report;

/// A Markdown report for a help desk, built section by section.
#[derive(Default)]
pub struct SupportReport(String);

impl SupportReport {
    pub fn section(&mut self, title: &str, lines: impl IntoIterator<Item = impl Display>) {
        let is_blank = |c: char| c.is_control() || c.is_whitespace();
        let lines: String = lines
            .into_iter()
            .map(|line| format!("{}\n", line.to_string().replace(is_blank, " ")))
            .collect();
        self.0 += &format!("## {title}\n{}\n", if lines.is_empty() { "none\n" } else { &lines });
    }

    pub fn redacted(self, home: &str) -> String {
        let text = if home.len() > 1 { self.0.replace(home, "~") } else { self.0 };
        mask_report(&text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_secrets_and_the_home_folder_are_taken_out() {
        let mut report = SupportReport::default();
        let key = "A1".repeat(20);
        report.section("Routes", [format!("/home/al/.kube http://al:hunter2@proxy:3128 https://a.test/x?k=v {key}\u{1b}[2J"), "it said hunter2".into()]);
        assert_eq!(
            report.redacted("/home/al"),
            "## Routes\n~/.kube http://al:****@proxy:3128 https://a.test/x?**** **** [2J\nit said ****\n\n"
        );
    }
}

//! Desktop notifications.

use clearway_service::status::Notification;
use tauri::AppHandle;
use tauri_plugin_notification::NotificationExt;

pub(crate) fn show(app: &AppHandle, notice: &Notification) {
    let notification = app.notification().builder().title(&notice.title).body(plain(&notice.body));
    if let Err(error) = notification.show() {
        tracing::warn!("cannot show a notification: {error}");
    }
}

/// A body may quote a Wi-Fi name or a certificate. Most Linux desktops would read tags in it as links and images,
/// and the others would show escapes as they are, so the brackets are swapped for look-alikes.
fn plain(text: &str) -> String {
    text.replace('<', "‹").replace('>', "›")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_holds_no_markup() {
        assert_eq!(plain("Joined <b>R&D</b>"), "Joined ‹b›R&D‹/b›");
    }
}

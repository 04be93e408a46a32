//! The one request that runs a program. The user agrees outside the page, so a page cannot by itself.

use clearway_service::Client;
use clearway_service::api::Request;
use serde_json::Value;
use tauri::{State, WebviewWindow};
use tauri_plugin_dialog::{DialogExt, MessageDialogButtons};
use tokio::sync::oneshot;

use crate::commands::ask;

/// Returns the report, or `None` if the user declines.
#[tauri::command]
pub(crate) async fn trace(
    window: WebviewWindow,
    engine: State<'_, Client>,
    command: String,
) -> Result<Option<Value>, String> {
    let (answer, agreed) = oneshot::channel();
    // Line breaks could push the rest of the command out of sight.
    let shown = command.split_whitespace().collect::<Vec<_>>().join(" ");
    let dialog = window.dialog().message(shown).parent(&window).title("Run this program?");
    let buttons = MessageDialogButtons::OkCancelCustom("Run".to_owned(), "Cancel".to_owned());
    dialog.buttons(buttons).show(|yes| _ = answer.send(yes));
    if agreed.await != Ok(true) {
        return Ok(None);
    }
    ask(&engine, &Request::Trace { command }).await.map(Some)
}

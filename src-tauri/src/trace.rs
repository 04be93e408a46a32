//! The one request that runs a program. The user agrees outside the page, so that a page cannot do it by itself.

use clearway_inspect::trace::TraceReport;
use clearway_service::ipc::{ApiError, Client};
use tauri::{State, WebviewWindow};
use tauri_plugin_dialog::{DialogExt, MessageDialogButtons};
use tokio::sync::oneshot;

/// Returns the report, or `None` if the user declines.
#[tauri::command]
pub(crate) async fn trace(
    window: WebviewWindow,
    client: State<'_, Client>,
    command: String,
) -> Result<Option<TraceReport>, ApiError> {
    let (answer, agreed) = oneshot::channel();
    // Line breaks could push the rest of the command out of sight.
    let shown = command.split_whitespace().collect::<Vec<_>>().join(" ");
    let dialog = window.dialog().message(shown).parent(&window).title("Run this program?");
    let buttons = MessageDialogButtons::OkCancelCustom("Run".to_owned(), "Cancel".to_owned());
    dialog.buttons(buttons).show(|yes| _ = answer.send(yes));
    if agreed.await != Ok(true) {
        return Ok(None);
    }
    Ok(Some(client.trace_command_line(command).await?))
}

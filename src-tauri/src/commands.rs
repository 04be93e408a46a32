//! The commands that the window's page can invoke.

use clearway_service::api::Request;
use clearway_service::ipc::{ApiError, Client, ErrorCode};
use serde_json::Value;
use tauri::ipc::Channel;
use tauri::{AppHandle, State};

use crate::clipboard::Clipboard;
use crate::link::{Current, ServiceState};
use crate::window::Page;

#[tauri::command]
pub(crate) async fn call(client: State<'_, Client>, request: Request) -> Result<Value, ApiError> {
    if !request.is_allowed_from_page() {
        let message = "Refused: only the user may pick a file or run a program.".to_owned();
        return Err(ApiError { code: ErrorCode::Forbidden, message });
    }
    Ok(client.forward(&request).await?)
}

/// Sends the service's state to the page, now and whenever it changes.
#[tauri::command]
pub(crate) fn watch(
    page: State<'_, Page>,
    link: State<'_, Current>,
    channel: Channel<ServiceState>,
) {
    page.feed(link.subscribe(), channel);
}

#[tauri::command]
pub(crate) fn copy(clipboard: State<'_, Clipboard>, text: &str) -> Result<(), ApiError> {
    clipboard
        .copy(text)
        .map_err(|error| ApiError { code: ErrorCode::Failed, message: error.to_string() })
}

#[tauri::command]
pub(crate) fn quit(app: AppHandle) {
    app.exit(0);
}

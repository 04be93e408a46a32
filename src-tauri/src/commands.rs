//! What the window may ask for.

use clearway_service::Client;
use clearway_service::api::Request;
use clearway_service::clusters::LintSource;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tauri::ipc::Channel;
use tauri::{AppHandle, State};

use crate::clipboard::Clipboard;
use crate::link::{Current, ServiceState};
use crate::window::Page;

const PICKS_A_FILE: &str = "only the user may pick a file";

#[tauri::command]
pub(crate) async fn call(engine: State<'_, Client>, request: Request) -> Result<Value, String> {
    match request {
        Request::ExportProfiles { .. }
        | Request::ImportProfiles { .. }
        | Request::PlanTrust { path: Some(_) } => Err(PICKS_A_FILE.to_owned()),
        Request::Lint { sources, .. }
            if sources.iter().any(|one| matches!(one, LintSource::Path(_))) =>
        {
            Err(PICKS_A_FILE.to_owned())
        }
        Request::Trace { .. } => Err("only the user may run a program".to_owned()),
        _ => ask(&engine, &request).await,
    }
}

/// Sends the engine's state to the page, now and whenever it changes.
#[tauri::command]
pub(crate) fn watch(
    page: State<'_, Page>,
    link: State<'_, Current>,
    channel: Channel<ServiceState>,
) {
    page.feed(link.subscribe(), channel);
}

#[tauri::command]
pub(crate) fn copy(clipboard: State<'_, Clipboard>, text: &str) -> Result<(), String> {
    clipboard.copy(text).map_err(|error| error.to_string())
}

#[tauri::command]
pub(crate) fn quit(app: AppHandle) {
    app.exit(0);
}

pub(crate) async fn ask<T: DeserializeOwned>(
    engine: &Client,
    request: &Request,
) -> Result<T, String> {
    engine.call(request).await.map_err(|error| error.to_string())
}

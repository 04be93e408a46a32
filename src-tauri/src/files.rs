//! The requests that take a file. The user picks it: the page never names a path.

use clearway_service::Client;
use clearway_service::api::{Offer, Request};
use clearway_service::clusters::{ClusterQuery, LintReport, LintSource};
use tauri::{State, WebviewWindow, Wry};
use tauri_plugin_dialog::{DialogExt, FileDialogBuilder, FilePath};
use tokio::sync::oneshot;

use crate::commands::ask;

/// Returns the names of the imported profiles, or `None` if the user cancels.
#[tauri::command]
pub(crate) async fn import_profiles(
    window: WebviewWindow,
    engine: State<'_, Client>,
) -> Result<Option<Vec<String>>, String> {
    let (answer, picked) = oneshot::channel();
    dialog(&window, "Import profiles").pick_file(|file| drop(answer.send(file)));
    let Some(path) = path_of(picked).await else { return Ok(None) };
    ask(&engine, &Request::ImportProfiles { path }).await.map(Some)
}

/// Returns the file's path, or `None` if the user cancels.
#[tauri::command]
pub(crate) async fn export_profiles(
    window: WebviewWindow,
    engine: State<'_, Client>,
) -> Result<Option<String>, String> {
    let (answer, picked) = oneshot::channel();
    let dialog = dialog(&window, "Export profiles").set_file_name("clearway-profiles.toml");
    dialog.save_file(|file| drop(answer.send(file)));
    let Some(path) = path_of(picked).await else { return Ok(None) };
    ask(&engine, &Request::ExportProfiles { path: path.clone() }).await.map(|()| Some(path))
}

/// Returns the offer to trust a file's roots, or `None` if the user cancels.
#[tauri::command]
pub(crate) async fn pick_root(
    window: WebviewWindow,
    engine: State<'_, Client>,
) -> Result<Option<Offer>, String> {
    let (answer, picked) = oneshot::channel();
    let dialog = window.dialog().file().set_parent(&window).set_title("Trust a root certificate");
    dialog
        .add_filter("Certificates", &["pem", "crt", "cer", "der"])
        .pick_file(|file| drop(answer.send(file)));
    let Some(path) = path_of(picked).await else { return Ok(None) };
    ask(&engine, &Request::PlanTrust { path: Some(path) }).await.map(Some)
}

/// Returns what lint finds in them, or `None` if the user cancels.
#[tauri::command]
pub(crate) async fn lint_files(
    window: WebviewWindow,
    engine: State<'_, Client>,
    cluster: ClusterQuery,
) -> Result<Option<LintReport>, String> {
    let (answer, picked) = oneshot::channel();
    let dialog = window.dialog().file().set_parent(&window).set_title("Lint files");
    dialog.pick_files(|files| drop(answer.send(files)));
    let paths = picked.await.ok().flatten().into_iter().flatten().flat_map(FilePath::into_path);
    let sources: Vec<_> = paths.map(LintSource::Path).collect();
    if sources.is_empty() {
        return Ok(None);
    }
    ask(&engine, &Request::Lint { sources, cluster }).await.map(Some)
}

fn dialog(window: &WebviewWindow, title: &str) -> FileDialogBuilder<Wry> {
    window.dialog().file().set_parent(window).set_title(title).add_filter("Profiles", &["toml"])
}

async fn path_of(picked: oneshot::Receiver<Option<FilePath>>) -> Option<String> {
    Some(picked.await.ok()??.into_path().ok()?.display().to_string())
}

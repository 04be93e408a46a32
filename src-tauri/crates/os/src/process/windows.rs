//! Windows: no console window, and no signals.

use std::io;
use std::os::windows::process::CommandExt;
use std::process::Stdio;

use tokio::process::{Child, Command};
use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Console::{
    GetStdHandle, STD_ERROR_HANDLE, STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, SetConsoleCtrlHandler,
};
use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW};

pub(super) const DEFAULT_PATH: &str = r"C:\Windows\System32";

/// With a hidden console of its own, which its children share. It would also inherit our own streams,
/// and whoever reads those would wait for as long as it lives.
pub fn detach(command: &mut Command) {
    for stream in [STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE] {
        // SAFETY: takes no pointer, and fails harmlessly where there is no such stream.
        unsafe { SetHandleInformation(GetStdHandle(stream), HANDLE_FLAG_INHERIT, 0) };
    }
    command.creation_flags(CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP);
}

pub(super) fn kill_group(leader: &mut Child) {
    // The id of one that has ended may be another's by the time that taskkill looks.
    let (Ok(None), Some(id)) = (leader.try_wait(), leader.id()) else { return };
    let mut command = std::process::Command::new("taskkill");
    command.args(["/F", "/T", "/PID", &id.to_string()]).stdout(Stdio::null()).stderr(Stdio::null());
    if command.creation_flags(CREATE_NO_WINDOW).spawn().is_err() {
        let _ = leader.start_kill();
    }
}

pub fn terminate(child: &mut Child) -> io::Result<()> {
    child.start_kill()
}

pub async fn shutdown_signal() {
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending::<()>().await;
    }
}

/// Exits as that program does, and so returns only if it cannot be started.
pub fn exec(command: &mut std::process::Command) -> io::Error {
    let waited = command.spawn().and_then(|mut child| {
        // SAFETY: with no handler, it only has this process leave Ctrl-C to the child.
        unsafe { SetConsoleCtrlHandler(None, 1) };
        child.wait()
    });
    waited.map_or_else(|error| error, |status| std::process::exit(status.code().unwrap_or(1)))
}

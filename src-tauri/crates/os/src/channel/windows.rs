//! Windows: a named pipe whose access list has only its owner.

use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::time::Duration;

use tokio::net::windows::named_pipe::{
    ClientOptions, NamedPipeClient, NamedPipeServer, ServerOptions,
};
use windows_sys::Win32::Foundation::{ERROR_PIPE_BUSY, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertStringSecurityDescriptorToSecurityDescriptorW, GetSecurityInfo, SDDL_REVISION_1,
    SE_KERNEL_OBJECT,
};
use windows_sys::Win32::Security::{OWNER_SECURITY_INFORMATION, SECURITY_ATTRIBUTES};

use super::{Stream, other_user_error};
use crate::windows::{user, wide};

/// Between one client and the next, the pipe has no free instance for a moment.
const BUSY_PAUSE: Duration = Duration::from_millis(10);
const BUSY_TRIES: usize = 200;

pub async fn connect(name: &Path) -> io::Result<Stream> {
    let mut tries = 0;
    let pipe = loop {
        match ClientOptions::new().open(name) {
            Err(error)
                if error.raw_os_error() == Some(ERROR_PIPE_BUSY as i32) && tries < BUSY_TRIES =>
            {
                tries += 1
            }
            outcome => break outcome?,
        }
        tokio::time::sleep(BUSY_PAUSE).await;
    };
    // Anyone can make a pipe of this name first.
    if owner(&pipe)? == user::own()? { Ok(Box::new(pipe)) } else { Err(other_user_error()) }
}

/// Accepts connections from this user.
pub struct Listener {
    name: PathBuf,
    next: NamedPipeServer,
}

impl Listener {
    pub fn bind(name: &Path) -> io::Result<Self> {
        Ok(Self { name: name.to_owned(), next: instance(name, true)? })
    }

    pub async fn accept(&mut self) -> io::Result<Stream> {
        let connected = self.next.connect().await;
        let pipe = std::mem::replace(&mut self.next, instance(&self.name, false)?);
        connected.map(|()| Box::new(pipe) as Stream)
    }
}

fn instance(name: &Path, is_first: bool) -> io::Result<NamedPipeServer> {
    let own = user::own()?;
    let (rule, mut descriptor) = (wide(format!("O:{own}D:P(A;;GA;;;{own})")), null_mut());
    // SAFETY: the descriptor lives from its conversion until the pipe has been made, and is then freed.
    unsafe {
        user::check(ConvertStringSecurityDescriptorToSecurityDescriptorW(
            rule.as_ptr(),
            SDDL_REVISION_1,
            &mut descriptor,
            null_mut(),
        ))?;
        let length = size_of::<SECURITY_ATTRIBUTES>() as u32;
        let mut attributes = SECURITY_ATTRIBUTES {
            nLength: length,
            lpSecurityDescriptor: descriptor,
            bInheritHandle: 0,
        };
        let mut options = ServerOptions::new();
        options.first_pipe_instance(is_first).reject_remote_clients(true);
        let pipe = options.create_with_security_attributes_raw(name, (&raw mut attributes).cast());
        LocalFree(descriptor);
        pipe
    }
}

fn owner(pipe: &NamedPipeClient) -> io::Result<String> {
    let (mut owner, mut descriptor) = (null_mut(), null_mut());
    // SAFETY: `owner` points into the descriptor, which is freed only after it has been read.
    unsafe {
        let handle = pipe.as_raw_handle();
        match GetSecurityInfo(
            handle,
            SE_KERNEL_OBJECT,
            OWNER_SECURITY_INFORMATION,
            &mut owner,
            null_mut(),
            null_mut(),
            null_mut(),
            &mut descriptor,
        ) {
            0 => {}
            code => return Err(io::Error::from_raw_os_error(code as i32)),
        }
        let name = user::name_of(owner);
        LocalFree(descriptor);
        name
    }
}

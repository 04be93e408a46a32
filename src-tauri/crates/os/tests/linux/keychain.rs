use clearway_core::Secret;
use clearway_os::keychain::{self, KeychainError};

use crate::sandbox::{sandboxed, sh, start_session_bus};

fn start_keyring() {
    start_session_bus();
    unlock_keyring();
}

fn unlock_keyring() {
    sh("printf test | gnome-keyring-daemon --unlock --components=secrets
        gdbus wait --session --timeout 30 org.freedesktop.secrets");
}

#[test]
fn keeps_a_password_in_a_keychain_that_starts_after_us() {
    sandboxed(async |_| {
        assert!(matches!(keychain::get("al").await, Err(KeychainError::Missing)));
        start_keyring();
        let password = Secret::new("hunter2 é");
        keychain::set("al", &password).await.unwrap();
        assert_eq!(sh("secret-tool lookup service clearway username al"), password.expose());
        assert_eq!(keychain::get("al").await.unwrap(), Some(password));
        for _ in 0..2 {
            keychain::delete("al").await.unwrap();
            assert_eq!(keychain::get("al").await.unwrap(), None);
        }
    });
}

#[test]
fn a_locked_keychain_is_an_error_and_not_a_wait() {
    sandboxed(async |_| {
        start_keyring();
        keychain::set("al", &Secret::new("hunter2")).await.unwrap();
        sh("dbus-send --print-reply --dest=org.freedesktop.secrets /org/freedesktop/secrets \
            org.freedesktop.Secret.Service.Lock array:objpath:/org/freedesktop/secrets/collection/login");
        let error = keychain::get("al").await.unwrap_err();
        assert!(matches!(error, KeychainError::Locked), "{error}");
    });
}

#[test]
fn reads_a_keychain_that_has_restarted() {
    sandboxed(async |_| {
        start_keyring();
        keychain::set("al", &Secret::new("hunter2")).await.unwrap();
        sh("owner() { gdbus call --session --dest org.freedesktop.DBus --object-path / \
                --method org.freedesktop.DBus.$1 org.freedesktop.secrets; }
            kill $(owner GetConnectionUnixProcessID | grep -o ' [0-9]*')
            while owner NameHasOwner | grep -q true; do :; done");
        unlock_keyring();
        assert_eq!(keychain::get("al").await.unwrap(), Some(Secret::new("hunter2")));
    });
}

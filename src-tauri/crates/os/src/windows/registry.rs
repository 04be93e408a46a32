//! Keys as plain values. A key is named in full, from `HKCU` or `HKLM`.

use std::io;

use serde_json::{Map, Value as Json};
use winreg::RegKey;
use winreg::enums::{HKEY_CURRENT_USER, HKEY_LOCAL_MACHINE, REG_EXPAND_SZ};
use winreg::types::{FromRegValue, ToRegValue};

pub(crate) fn open(key: &str) -> io::Result<RegKey> {
    let (root, path) = split(key);
    root.open_subkey(path)
}

/// Its texts and numbers. A missing key has none.
pub(crate) fn values(key: &str) -> Map<String, Json> {
    let Ok(key) = open(key) else { return Map::new() };
    let plain = |(name, value)| {
        let text = String::from_reg_value(&value).map(Json::from);
        Some((name, text.or_else(|_| u32::from_reg_value(&value).map(Json::from)).ok()?))
    };
    key.enum_values().flatten().filter_map(plain).collect()
}

pub(crate) fn text(key: &str, name: &str) -> Option<String> {
    open(key).and_then(|key| key.get_value(name)).ok()
}

/// `None` deletes it.
pub(crate) fn set(key: &str, name: &str, value: Option<&Json>) -> io::Result<()> {
    let (root, path) = split(key);
    let (key, _) = root.create_subkey(path)?;
    match value {
        Some(Json::String(text)) => {
            let mut new = text.to_reg_value();
            if key.get_raw_value(name).is_ok_and(|old| old.vtype == REG_EXPAND_SZ) {
                new.vtype = REG_EXPAND_SZ;
            }
            key.set_raw_value(name, &new)
        }
        Some(number) => {
            key.set_value(name, &number.as_u64().and_then(|n| u32::try_from(n).ok()).unwrap_or(0))
        }
        None => key.delete_value(name).or_else(|error| {
            if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) }
        }),
    }
}

fn split(key: &str) -> (RegKey, &str) {
    let (root, path) = key.split_once('\\').unwrap_or((key, ""));
    (RegKey::predef(if root == "HKLM" { HKEY_LOCAL_MACHINE } else { HKEY_CURRENT_USER }), path)
}

//! The dynamic store, as plain values.

use serde_json::Value as Json;
use system_configuration::core_foundation::array::CFArray;
use system_configuration::core_foundation::base::{CFType, CFTypeRef, TCFType};
use system_configuration::core_foundation::boolean::CFBoolean;
use system_configuration::core_foundation::dictionary::CFDictionary;
use system_configuration::core_foundation::number::CFNumber;
use system_configuration::core_foundation::string::CFString;
use system_configuration::dynamic_store::{SCDynamicStore, SCDynamicStoreBuilder};

pub(crate) const CLIENT: &str = "Clearway";

/// What `scutil --proxy` prints.
pub(crate) fn proxies() -> Json {
    let proxies = open().and_then(|store| store.get_proxies());
    proxies.map(|proxies| plain(&proxies.as_CFType())).unwrap_or_default()
}

pub(crate) fn value(key: &str) -> Json {
    let value = open().and_then(|store| store.get(key));
    value.map(|value| plain(&value.as_CFType())).unwrap_or_default()
}

/// The keys that match a regular expression, in order.
pub(crate) fn keys(pattern: &str) -> Vec<String> {
    let found = open().and_then(|store| store.get_keys(pattern));
    let mut keys: Vec<_> =
        found.iter().flat_map(|keys| keys.iter().map(|key| key.to_string())).collect();
    keys.sort();
    keys
}

fn open() -> Option<SCDynamicStore> {
    SCDynamicStoreBuilder::new(CLIENT).build()
}

fn plain(value: &CFType) -> Json {
    // SAFETY: a property list holds only Core Foundation's own objects, and `value` keeps them alive.
    let inner = |raw: CFTypeRef| plain(&unsafe { CFType::wrap_under_get_rule(raw) });
    if let Some(entries) = value.downcast::<CFDictionary>() {
        let (keys, values) = entries.get_keys_and_values();
        let names = keys.into_iter().map(|key| inner(key).as_str().unwrap_or_default().to_owned());
        return Json::Object(names.zip(values.into_iter().map(inner)).collect());
    }
    let list = value
        .downcast::<CFArray>()
        .map(|items| items.get_all_values().into_iter().map(inner).collect());
    let text = value.downcast::<CFString>().map(|text| text.to_string().into());
    let number = value.downcast::<CFNumber>().and_then(|number| number.to_i64()).map(Json::from);
    let truth = value.downcast::<CFBoolean>().map(|truth| bool::from(truth).into());
    list.or(text).or(number).or(truth).unwrap_or_default()
}

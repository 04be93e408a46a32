//! Writes a patch as YAML. Go reads YAML 1.1, so strings such as `no` and `1:30` must be quoted,
//! which serde-saphyr does by default.

use serde::ser::{Error, Serialize, SerializeMap, Serializer};
use serde_json::Value;
use serde_saphyr::LitStr;

use crate::cluster::ClusterError;

/// People look for these keys first.
const LEADING_KEYS: [&str; 4] = ["name", "op", "image", "target"];

/// A value with [`LEADING_KEYS`] first, and each kustomize `patch` embedded as a block of text.
struct Ordered<'v>(&'v Value);

pub(super) fn document(value: &Value) -> Result<String, ClusterError> {
    let options =
        serde_saphyr::ser_options! { prefer_block_scalars: false, compact_list_indent: false };
    Ok(serde_saphyr::to_string_with_options(&Ordered(value), options)?)
}

/// YAML 1.1 also ends a line at U+2028 and U+2029, and forbids the other characters here.
pub(super) fn comment(text: &str) -> String {
    let is_unsafe =
        |c: char| c.is_control() || "\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}".contains(c);
    format!("# {}\n", text.replace(is_unsafe, " "))
}

impl Serialize for Ordered<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut entries: Vec<_> = match self.0 {
            Value::Object(map) => map.iter().collect(),
            Value::Array(items) => return serializer.collect_seq(items.iter().map(Ordered)),
            scalar => return scalar.serialize(serializer),
        };
        entries.sort_by_key(|&(key, _)| (!LEADING_KEYS.contains(&key.as_str()), key));
        let mut map = serializer.serialize_map(Some(entries.len()))?;
        for (key, value) in entries {
            if key == "patch" {
                map.serialize_entry(key, &LitStr(&document(value).map_err(S::Error::custom)?))?;
            } else {
                map.serialize_entry(key, &Ordered(value))?;
            }
        }
        map.end()
    }
}

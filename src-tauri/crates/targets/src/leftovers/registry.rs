//! Windows's variables, beside which Clearway records the user's own values.

use std::collections::BTreeSet;

use clearway_core::proxy::{ProxyUrl, Vars};
use clearway_core::shell::unshadowed;
use clearway_core::{Problem, relay};
use clearway_edit::Edit;
use clearway_edit::values::Format;
use serde_json::Value as Json;

use super::{Recognition, copies};

pub(super) fn find(
    edit: &Edit,
    bytes: &[u8],
    ports: &BTreeSet<u16>,
) -> Result<Recognition, Problem> {
    let after = crate::meaning(Format::Json, bytes)?;
    let texts = after.as_object().into_iter().flatten();
    let vars: Vars =
        texts.filter_map(|(name, value)| Some((name.as_str(), value.as_str()?))).collect();
    // A value with a password is never recorded, so the relay's address may stand there alone.
    let is_relay = |value: &str| {
        let proxy = value.parse::<ProxyUrl>();
        proxy.is_ok_and(|proxy| ports.iter().any(|&port| proxy == relay::address(port)))
    };
    let own = unshadowed(&vars);
    let may_have_replaced = own.iter().any(|(_, value)| is_relay(value));
    let own: Json = own.iter().filter(|(_, value)| !is_relay(value)).collect();
    let with = |values| edit.with_values(Format::Json, values);
    let after: Json = vars.iter().collect();
    if own == after {
        return Ok(Recognition::Nothing);
    }
    Ok(Recognition::Ours {
        before: with(copies::changes(Format::Json, &after, &own)).apply(&Some(bytes.to_vec()))?,
        edit: with(copies::changes(Format::Json, &own, &after)).into(),
        may_have_replaced,
    })
}

//! The manual's page of causes is the code's own table.

use std::path::Path;
use std::{env, fs};

use clearway_core::route::cause::Cause;

const HEADING: &str = "# Causes and fixes

<!-- Generated from core/src/cause.rs by `UPDATE_BINDINGS=1 cargo xtask test causes`. -->

Routes, `explain` and `lint` name a failure by one of these. [Routes](routes.md#how-a-cause-is-found) says how they are
told apart, and which of them `clearway fix` mends by itself.

| Cause | Means | By hand |
|---|---|---|
";

#[test]
fn the_page_of_causes_is_current() {
    let row =
        |cause: &Cause| format!("| `{}` | {} | {} |\n", cause.id(), cause.title(), cause.advice());
    let wanted = HEADING.to_owned() + &Cause::ALL.iter().map(row).collect::<String>();
    let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../docs/causes.md");
    if env::var_os("UPDATE_BINDINGS").is_some() {
        fs::write(&page, &wanted).unwrap();
    }
    assert!(
        fs::read_to_string(page).unwrap().lines().eq(wanted.lines()),
        "docs/causes.md is stale; its first lines say how to renew it"
    );
}

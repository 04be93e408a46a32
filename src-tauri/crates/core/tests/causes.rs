//! The manual's page of causes is the code's own table.

use std::path::Path;
use std::{env, fs};

use clearway_core::route::Cause;

const HEADING: &str = "# Causes and fixes

<!-- Generated from core/src/route/cause.rs by `UPDATE_BINDINGS=1 cargo xtask test causes`. -->

Routes, `explain` and `lint` report each failure as one of these causes. [Routes](routes.md#how-a-cause-is-found)
explains how Clearway finds the cause, and which ones `clearway fix` can fix.

| Cause | Meaning | Manual fix |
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
        "docs/causes.md is stale; its first lines say how to regenerate it"
    );
}

//! The window's TypeScript types are generated from the Rust ones.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use clearway_service::api::{Replies, Request};
use ts_rs::{Config, TS, TypeVisitor};

use crate::link::ServiceState;

const HEADER: &str =
    "// Generated from the Rust types by `UPDATE_BINDINGS=1 cargo xtask test types`.\n";

/// Every declared type that the visited ones lead to, by name.
struct Declarations {
    config: Config,
    by_name: BTreeMap<String, String>,
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        if T::output_path().is_none() {
            return;
        }
        let docs = T::docs().unwrap_or_default();
        let declaration = format!("\n{docs}export {}\n", T::decl(&self.config));
        match self.by_name.insert(T::ident(&self.config), declaration.clone()) {
            Some(earlier) => assert_eq!(earlier, declaration, "two types share a name"),
            None => T::visit_dependencies(self),
        }
    }
}

#[test]
fn the_windows_types_are_current() {
    let config = Config::new().with_large_int("number");
    let mut declarations = Declarations { config, by_name: BTreeMap::new() };
    declarations.visit::<Request>();
    declarations.visit::<Replies>();
    declarations.visit::<clearway_service::ipc::ApiError>();
    declarations.visit::<ServiceState>();
    let text: String = declarations.by_name.into_values().collect();
    let lines = HEADER.lines().chain(text.lines());
    let wanted: String = lines.map(|line| format!("{}\n", line.trim_end())).collect();

    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../ui/src/service/types.ts");
    if env::var_os("UPDATE_BINDINGS").is_some() {
        fs::write(&file, &wanted).unwrap();
    }
    assert!(
        fs::read_to_string(file).unwrap().lines().eq(wanted.lines()),
        "ui/src/service/types.ts is stale; run `UPDATE_BINDINGS=1 cargo xtask test types`"
    );
}

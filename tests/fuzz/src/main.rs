//! libFuzzer, on the target that CLEARWAY_LAB_FUZZ names.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let wanted = std::env::var("CLEARWAY_LAB_FUZZ").unwrap_or_default();
    let target = clearway_fuzz::TARGETS.iter().find(|(name, _)| *name == wanted);
    assert!(target.map(|(_, check)| check(input)).is_some(), "there is no target `{wanted}`");
});

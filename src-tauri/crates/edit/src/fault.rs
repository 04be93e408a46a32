//! The points between changes to the disk, at which tests stage a crash or a failure.

use std::io;

#[cfg(not(test))]
pub(crate) fn point() -> io::Result<()> {
    Ok(())
}

#[cfg(test)]
type Fault = Box<dyn FnOnce() -> io::Result<()>>;

#[cfg(test)]
thread_local! {
    static STAGED: std::cell::RefCell<Option<(usize, Fault)>> = const { std::cell::RefCell::new(None) };
}

#[cfg(test)]
pub(crate) fn point() -> io::Result<()> {
    match STAGED.take() {
        Some((0, fault)) => return fault(),
        Some((left, fault)) => STAGED.set(Some((left - 1, fault))),
        None => {}
    }
    Ok(())
}

/// Runs `work` with `fault` at its `nth` point. `None` if it has fewer points.
#[cfg(all(test, unix))]
pub(crate) fn stage<T>(
    nth: usize,
    fault: impl FnOnce() -> io::Result<()> + 'static,
    work: impl FnOnce() -> T,
) -> Option<std::thread::Result<T>> {
    STAGED.set(Some((nth, Box::new(fault))));
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
    STAGED.take().is_none().then_some(outcome)
}

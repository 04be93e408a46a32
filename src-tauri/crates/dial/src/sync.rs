//! Locking that outlasts a panic in another thread.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Ignores poisoning, so that one failed connection does not fail all later ones.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

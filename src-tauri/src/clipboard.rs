//! The clipboard.

use std::sync::{Mutex, PoisonError};

/// Opened at the first copy and then kept, since on X11 the text lasts only as long as its owner.
#[derive(Default)]
pub(crate) struct Clipboard(Mutex<Option<arboard::Clipboard>>);

#[derive(Debug, thiserror::Error)]
#[error("Cannot use the clipboard: {0}")]
pub(crate) struct ClipboardError(#[from] arboard::Error);

impl Clipboard {
    pub(crate) fn copy(&self, text: &str) -> Result<(), ClipboardError> {
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let clipboard = slot.take().map_or_else(arboard::Clipboard::new, Ok)?;
        Ok(slot.insert(clipboard).set_text(text)?)
    }
}

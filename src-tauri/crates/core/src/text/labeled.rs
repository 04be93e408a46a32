//! A value with its label, for lists that the user reads.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// One row of such a list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct LabeledValue {
    pub label: String,
    pub value: String,
}

impl LabeledValue {
    pub fn new(label: impl ToString, value: impl ToString) -> Self {
        Self { label: label.to_string(), value: value.to_string() }
    }
}

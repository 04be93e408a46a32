//! What is wrong with the fields of a form.

use std::fmt::Display;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// What is wrong with one field.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct FieldError {
    /// The field's name in its form, or `rule-0` for a profile's first rule.
    pub field: String,
    pub message: String,
}

/// Collects the errors of all fields, so that they can be shown at once.
#[derive(Default)]
pub(super) struct Errors(Vec<FieldError>);

impl FieldError {
    pub(crate) fn new(field: &str, message: impl Display) -> Self {
        Self { field: field.to_owned(), message: message.to_string() }
    }
}

impl Errors {
    pub(super) fn add(&mut self, field: &str, message: impl Display) {
        self.0.push(FieldError::new(field, message));
    }

    pub(super) fn take<T>(&mut self, field: &str, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|error| self.add(field, error)).ok()
    }

    pub(super) fn finish<T>(self, value: Option<T>) -> Result<T, Vec<FieldError>> {
        value.filter(|_| self.0.is_empty()).ok_or(self.0)
    }
}

#[cfg(test)]
pub(super) fn fields<T: std::fmt::Debug>(result: Result<T, Vec<FieldError>>) -> Vec<String> {
    result.unwrap_err().into_iter().map(|error| error.field).collect()
}

//! Tests each kind of route as its real client would travel it.

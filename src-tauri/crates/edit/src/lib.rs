//! The journal, and an editor for each file format.

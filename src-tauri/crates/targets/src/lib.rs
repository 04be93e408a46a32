//! Finds the tools that Clearway configures and plans their edits.

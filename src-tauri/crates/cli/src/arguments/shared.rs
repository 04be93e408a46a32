//! The options that several commands share.

use clap::Args;

/// Whether to print text or JSON.
#[derive(Args, Clone, Copy)]
pub(crate) struct Format {
    /// Print JSON
    #[arg(long)]
    pub(crate) json: bool,
}

/// How to print tested routes.
#[derive(Args, Clone, Copy)]
pub(crate) struct Report {
    /// Show every hop, the raw errors and the comparison tests
    #[arg(long, short)]
    pub(crate) details: bool,
    #[command(flatten)]
    pub(crate) format: Format,
}

/// Whether to ask before making a change.
#[derive(Args, Clone, Copy)]
pub(crate) struct Consent {
    /// Do not ask for confirmation
    #[arg(long, short)]
    pub(crate) yes: bool,
    /// Show what would change, without changing it
    #[arg(long)]
    pub(crate) dry_run: bool,
}

//! Tests through the real binary, each in a directory of its own outside the checkout.

mod check;
mod directories;
mod fmt;
mod formats;
mod help;
mod inspect;
mod linking;
mod long_running;
mod lsp;
mod sandbox;

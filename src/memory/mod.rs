//! Blocks, the pool that lends them, its budget, and the ledger of who holds what. Nothing here
//! waits: a caller says how far the device has come.

mod block;
mod free_ranges;
pub mod hazards;
mod idle;
mod ledger;
mod pages;
mod pool;

pub use block::{Block, BlockId, Blocks, Body, Request};
pub use free_ranges::FreeRanges;
pub use ledger::LedgerEntry;
pub use pages::Fit;
pub use pool::Pool;

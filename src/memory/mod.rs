//! Device memory: blocks, the pool that reuses them, the pages that they lie in, and the ledger of
//! who holds each. Nothing here waits for the device or issues a command.

mod block;
mod defragment;
mod frame_allowance;
mod free_ranges;
pub mod hazards;
mod history;
mod idle;
mod ledger;
mod pages;
mod pool;
mod reuse;
mod storage;
mod usage;

pub use block::{Block, BlockId, Blocks, Request};
pub use defragment::{Group, Move};
pub use free_ranges::FreeRanges;
pub use ledger::LedgerEntry;
pub use pages::Fit;
pub use pool::Pool;
pub use reuse::RESTING_TURNS;
pub use storage::Storage;

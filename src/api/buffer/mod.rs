//! Typed handles on buffer memory. `Buffer<T>` is to `Slice<T>` as `Vec<T>` is to `[T]`.

mod cached;
mod download;
mod host;
mod owned;
mod region;
mod slice;
mod view;

pub use cached::Cached;
pub use download::{Download, DownloadFuture};
pub(crate) use host::{check_lengths, zeroed_vec};
pub use owned::Buffer;
pub(crate) use region::Region;
pub use slice::{Slice, Texels};
pub use view::{View, ViewMut};

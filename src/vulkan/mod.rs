//! The instance, the device, and one owner for each raw object.
//!
//! Each owner's `Drop` destroys its object, and each owner keeps that object's dependencies alive,
//! so an early `?` leaks nothing. The layers above keep an owner alive until the device has
//! finished with it.

mod abilities;
mod barriers;
mod buffer;
mod capabilities;
mod choose;
mod command_pool;
mod commands;
mod descriptors;
mod device;
mod families;
mod features;
mod image;
mod instance;
mod loader;
mod loss;
mod mapped;
mod matrices;
mod memory;
mod messages;
mod nvidia;
mod pipeline;
mod pipeline_cache;
pub mod process;
mod queue;
mod report;
mod sparse;
mod timeline;
mod timestamps;
mod unfinished;

pub use abilities::Abilities;
pub use buffer::{Buffer, BufferView};
pub use choose::{devices, open};
pub use command_pool::{CommandPool, SharedCommandPool};
pub use commands::{CommandWriter, ImageCopy};
pub use descriptors::{Descriptor, DescriptorPools};
pub use device::{Device, Owned};
pub use families::Families;
#[cfg(feature = "interop")]
pub use families::Family;
pub use features::FeatureSet;
pub use image::{Image, Samplers};
pub use instance::Instance;
pub use mapped::Mapped;
pub use memory::{Memory, Placement};
pub use pipeline::{MOST_INLINE_BYTES, Pipeline, PipelineDesc};
pub use pipeline_cache::PipelineCache;
pub use queue::Queue;
pub use report::ReportBuffer;
pub use timeline::{SPIN, Timeline, Timelines};
pub use timestamps::Timestamps;

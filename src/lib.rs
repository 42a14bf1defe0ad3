//! GPU compute on any Vulkan device.

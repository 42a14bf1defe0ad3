//! Allocates a buffer with raw `ash`, wraps it, computes on it, and shows that its free ran once.
//!
//! With `--cuda`, on an NVIDIA GPU under Linux, it also exports a result and reads it through
//! CUDA's external memory API.

#[cfg(target_os = "linux")]
mod cuda;

use std::error::Error;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use vkarena::interop::ash::{self, vk};
use vkarena::interop::{ForeignBuffer, RawContext};
use vkarena::{Buffer, Context};

mod kernels {
    vkarena::include_kernels!();
}

const LEN: usize = 1 << 20;
const BYTES: u64 = 4 * LEN as u64;

static FREES: AtomicUsize = AtomicUsize::new(0);

/// Plays the part of another library's allocation. Dropping it frees the memory.
struct Theirs {
    device: ash::Device,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
}

impl Theirs {
    fn allocate(raw: RawContext<'_>, usage: vk::BufferUsageFlags) -> Result<Self, vk::Result> {
        let device = raw.device;
        let mut theirs = Self {
            device: device.clone(),
            buffer: vk::Buffer::null(),
            memory: vk::DeviceMemory::null(),
        };
        // SAFETY: a plain buffer, bound to new memory of a type and a size that it asked for.
        unsafe {
            theirs.buffer = device
                .create_buffer(&vk::BufferCreateInfo::default().size(BYTES).usage(usage), None)?;
            let needs = device.get_buffer_memory_requirements(theirs.buffer);
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(needs.memory_type_bits.trailing_zeros());
            theirs.memory = device.allocate_memory(&info, None)?;
            device.bind_buffer_memory(theirs.buffer, theirs.memory, 0)?;
        }
        Ok(theirs)
    }
}

impl Drop for Theirs {
    fn drop(&mut self) {
        // SAFETY: vkarena drops an owner once the device is done, and before the device closes.
        unsafe {
            self.device.destroy_buffer(self.buffer, None);
            self.device.free_memory(self.memory, None);
        }
        FREES.fetch_add(1, SeqCst);
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let gpu = Context::new()?;
    println!("device: {}", gpu.device().name);

    let usage = vk::BufferUsageFlags::STORAGE_BUFFER
        | vk::BufferUsageFlags::TRANSFER_SRC
        | vk::BufferUsageFlags::TRANSFER_DST;
    let theirs = Theirs::allocate(gpu.raw()?, usage)?;
    let foreign = ForeignBuffer::new(theirs.buffer, usage, BYTES);
    // SAFETY: the buffer was just made on this device, and nothing else uses it.
    let mut y: Buffer<f32> = unsafe { gpu.wrap_buffer(foreign, theirs) }?;

    let ramp: Vec<f32> = (0..LEN).map(|i| i as f32).collect();
    let x = gpu.upload(&ramp)?;
    gpu.frame().fill(&mut y, 1.0)?;
    let graph = gpu.record(|frame| {
        frame.run(LEN, kernels::Axpy { x: &x, y: &mut y, a: 2.0, n: LEN as u32 })
    })?;
    graph.replay(3)?;
    let expected: Vec<f32> = ramp.iter().map(|x| 6.0 * x + 1.0).collect();
    assert!(y.to_vec()? == expected, "the foreign buffer holds the wrong values");
    println!("computed 6x + 1 in the foreign buffer; the holders are:");
    gpu.holders().iter().for_each(|holder| println!("  {holder}"));

    if std::env::args().any(|argument| argument == "--cuda") {
        #[cfg(target_os = "linux")]
        assert!(cuda::read(&gpu, &y)? == expected, "CUDA read the wrong values");
        #[cfg(not(target_os = "linux"))]
        return Err("--cuda needs Linux".into());
        println!("CUDA read all {LEN} values rightly from exported memory");
    }

    drop(y);
    println!("frees after the buffer's drop, while a graph still uses it: {}", FREES.load(SeqCst));
    assert_eq!(FREES.load(SeqCst), 0);
    drop((graph, x));
    println!("frees after the graph's drop: {}", FREES.load(SeqCst));
    assert_eq!(FREES.load(SeqCst), 1);
    gpu.shutdown()?;
    println!("frees after shutdown: {}", FREES.load(SeqCst));
    assert_eq!(FREES.load(SeqCst), 1);
    Ok(())
}

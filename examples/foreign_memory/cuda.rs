//! Reads exported memory through CUDA's driver API, which is loaded at run time.

use std::error::Error;
use std::ffi::{c_int, c_void};
use std::os::fd::IntoRawFd;
use std::ptr::null_mut;

use vkarena::{Context, Slice};

/// `CUDA_EXTERNAL_MEMORY_HANDLE_DESC`.
#[derive(Default)]
#[repr(C)]
struct HandleDesc {
    kind: u32,
    padding: u32,
    /// A union whose first member is the descriptor.
    handle: [c_int; 4],
    size: u64,
    flags: u32,
    reserved: [u32; 16],
}

/// `CUDA_EXTERNAL_MEMORY_BUFFER_DESC`.
#[derive(Default)]
#[repr(C)]
struct BufferDesc {
    offset: u64,
    size: u64,
    flags: u32,
    reserved: [u32; 16],
}

const OPAQUE_FD: u32 = 1;

pub fn read(gpu: &Context, values: &Slice<f32>) -> Result<Vec<f32>, Box<dyn Error>> {
    let (mut shared, fd, info) = gpu.export_buffer::<f32>(values.len())?;
    let frame = gpu.frame();
    frame.copy(values, &mut shared)?;
    frame.hand_over(&mut shared)?;
    gpu.wait()?;

    let mut seen = vec![0f32; values.len()];
    // SAFETY: this loads NVIDIA's driver, whose functions have the signatures given here. Each
    // pointer is to a live value of the type and the size that CUDA expects.
    unsafe {
        let cuda = libloading::Library::new("libcuda.so.1")?;
        macro_rules! call {
            ($name:literal $(, $value:expr => $type:ty)*) => {
                match cuda.get::<unsafe extern "C" fn($($type),*) -> c_int>($name.as_bytes())?($($value),*) {
                    0 => {}
                    code => return Err(format!("{} gave CUDA error {code}", $name).into()),
                }
            };
        }
        call!("cuInit", 0 => u32);
        let (mut device, mut uuid) = (-1, [0u8; 16]);
        while uuid != info.device_uuid() {
            device += 1;
            call!("cuDeviceGetUuid", &mut uuid => *mut [u8; 16], device => c_int);
        }
        let (mut context, mut memory, mut address) = (null_mut(), null_mut(), 0);
        call!("cuDevicePrimaryCtxRetain", &mut context => *mut *mut c_void, device => c_int);
        call!("cuCtxSetCurrent", context => *mut c_void);

        // CUDA now owns the file descriptor.
        let handle = HandleDesc {
            kind: OPAQUE_FD,
            handle: [fd.into_raw_fd(), 0, 0, 0],
            size: info.allocation_bytes(),
            flags: info.is_dedicated().into(),
            ..HandleDesc::default()
        };
        call!("cuImportExternalMemory", &mut memory => *mut *mut c_void, &handle => *const HandleDesc);
        let buffer = BufferDesc { size: info.bytes(), ..BufferDesc::default() };
        call!("cuExternalMemoryGetMappedBuffer", &mut address => *mut u64, memory => *mut c_void, &buffer => *const BufferDesc);
        call!("cuMemcpyDtoH_v2", seen.as_mut_ptr() => *mut f32, address => u64, size_of_val(&*seen) => usize);

        call!("cuMemFree_v2", address => u64);
        call!("cuDestroyExternalMemory", memory => *mut c_void);
        call!("cuDevicePrimaryCtxRelease_v2", device => c_int);
        // The library must stay loaded, because its threads outlive this function.
        std::mem::forget(cuda);
    }
    Ok(seen)
}

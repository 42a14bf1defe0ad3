//! Work that is recorded and submitted once, and the quickest wait for it.

use super::commands::{Commands, Side};
use super::device::Gpu;
use super::objects::{Buffer, Memory, Pool};
use crate::job::Device;
use anyhow::{Result, ensure};
use ash::vk;
use std::cell::{Cell, RefCell};
use std::sync::atomic::{
    AtomicU32,
    Ordering::{Acquire, Release},
};
use std::{rc::Rc, sync::Arc, time::Instant};

#[derive(Clone)]
pub struct Raw(Rc<Stream>);

struct Stream {
    gpu: Arc<Gpu>,
    pool: RefCell<Pool>,
    /// The device writes `stamp` here when it is done.
    mailbox: Buffer,
    stamp: Cell<u32>,
    /// Whether the last submit ends with a stamp.
    stamped: Cell<bool>,
}

impl Raw {
    pub fn open(name: &str) -> Result<Self> {
        let gpu = Arc::new(Gpu::open(name)?);
        let pool = RefCell::new(Pool::new(&gpu, vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT)?);
        let mut mailbox = Buffer::new(&gpu, 4, Memory::Host)?;
        mailbox.floats().fill(0.0);
        let (stamp, stamped) = (Cell::new(0), Cell::new(true));
        Ok(Self(Rc::new(Stream { gpu, pool, mailbox, stamp, stamped })))
    }

    pub(super) fn gpu(&self) -> &Arc<Gpu> {
        &self.0.gpu
    }

    pub(super) fn submit(&self, work: impl FnOnce(&Commands<'_>)) -> Result<()> {
        let commands = self.0.pool.borrow_mut().record(work)?;
        self.submit_recorded(&[commands])
    }

    pub(super) fn submit_recorded(&self, commands: &[vk::CommandBuffer]) -> Result<()> {
        self.0.stamped.set(false);
        self.0.gpu.submit(commands).map(drop)
    }

    /// Submits `work`, whose end is on the side `last`, and spins on a word that follows it.
    pub(super) fn finish(&self, last: Side, work: impl FnOnce(&Commands<'_>)) -> Result<()> {
        let Stream { gpu, mailbox, stamp, stamped, .. } = &*self.0;
        stamp.set(stamp.get() + 1);
        self.submit(|commands| {
            work(commands);
            commands.barrier(last, Side::Copy);
            commands.set_first_word(mailbox, stamp.get());
            commands.barrier(Side::Copy, Side::Host);
        })?;
        stamped.set(true);
        if gpu.is_software {
            return gpu.wait_idle();
        }
        // SAFETY: the mapping is aligned and live, and the host only loads from it.
        let word = unsafe { AtomicU32::from_ptr(mailbox.mapped.cast()) };
        spin_until(|| word.load(Acquire) == stamp.get())
    }

    /// Submits commands that end by writing `N` words other than zero to `host`, and spins until
    /// those are there. It signals nothing, since a signal raises an interrupt.
    pub(super) fn watch<const N: usize>(
        &self,
        commands: &[vk::CommandBuffer],
        host: &Buffer,
    ) -> Result<[u32; N]> {
        assert!(4 * N <= host.bytes);
        // SAFETY: the mapping is aligned, live and that long.
        let words = unsafe { &*host.mapped.cast::<[AtomicU32; N]>() };
        words.iter().for_each(|word| word.store(0, Release));
        if self.gpu().is_software {
            self.submit_recorded(commands)?;
            self.gpu().wait_idle()?;
        } else {
            self.0.stamped.set(false);
            self.gpu().submit_unsignalled(commands)?;
            spin_until(|| words.iter().all(|word| word.load(Acquire) != 0))?;
        }
        Ok(words.each_ref().map(|word| word.load(Acquire)))
    }

    /// Copies `data` to the start of `to`, in order with all other work. Not for timing.
    pub(super) fn write(&self, to: &Buffer, data: &[f32]) -> Result<()> {
        let mut staging = Buffer::new(self.gpu(), size_of_val(data), Memory::Host)?;
        staging.floats().copy_from_slice(data);
        self.copy((&staging, 0), (to, 0), staging.bytes)
    }

    /// The last `len` floats of `from`. Not for timing.
    pub(super) fn read_end(&self, from: &Buffer, len: usize) -> Result<Vec<f32>> {
        let mut staging = Buffer::new(self.gpu(), len * 4, Memory::Host)?;
        self.copy((from, from.bytes - staging.bytes), (&staging, 0), staging.bytes)?;
        Ok(staging.floats().to_vec())
    }

    /// A copy with barriers on both sides, and a wait.
    pub(super) fn copy(
        &self,
        from: (&Buffer, usize),
        to: (&Buffer, usize),
        bytes: usize,
    ) -> Result<()> {
        self.finish(Side::Copy, |commands| {
            commands.barrier(Side::Shader, Side::Copy);
            commands.copy(from, to, bytes);
            commands.barrier(Side::Copy, Side::Shader);
        })
    }

    pub(super) fn upload(&self, data: &[f32]) -> Result<Buffer> {
        let buffer = Buffer::new(self.gpu(), size_of_val(data), Memory::Device)?;
        self.write(&buffer, data)?;
        Ok(buffer)
    }
}

fn spin_until(is_done: impl Fn() -> bool) -> Result<()> {
    let start = Instant::now();
    while !is_done() {
        ensure!(start.elapsed().as_secs() < 20, "the device does not answer");
        std::hint::spin_loop();
    }
    Ok(())
}

impl Device for Raw {
    fn wait(&self) -> Result<()> {
        if self.0.stamped.get() { Ok(()) } else { self.finish(Side::Shader, |_| {}) }
    }

    fn settle(&self) -> Result<()> {
        self.0.pool.borrow_mut().reset()
    }
}

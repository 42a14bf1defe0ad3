//! Issues a plan's commands.

use smallvec::SmallVec;
use vkarena::runtime::Bytes;
use vkarena::{Cached, Frame, Grid, Result, ViewMut, bytemuck};

use super::Job;
use super::actions::{Action, Binding, Launch, Place};
use crate::plan::Launcher;

/// The memory of one call, besides its inputs.
struct Memory<'a, 't, 's> {
    targets: &'a mut [ViewMut<'t, u8>],
    slots: Vec<ViewMut<'s, u8>>,
    tables: Vec<Cached<u8>>,
}

impl Job<'_> {
    /// `targets` has the bytes of an array for each assignment.
    #[track_caller]
    pub fn run(&self, frame: &Frame<'_>, targets: &mut [ViewMut<'_, u8>]) -> Result<()> {
        let frame = frame.nested();
        let mut memory = Memory { targets, slots: Vec::new(), tables: Vec::new() };
        for table in &self.plan.tables {
            memory.tables.push(frame.context().cached(table.key.as_bytes(), &table.make)?);
        }
        for &bytes in &self.plan.slots {
            memory.slots.push(frame.alloc(bytes)?);
        }
        // A refused call must change nothing. So whatever follows the first write to a target is
        // first issued with no elements, which checks its arguments and builds its pipeline.
        for (i, action) in self.plan.actions.iter().enumerate().skip(self.plan.first_write) {
            // A routine may be several dispatches.
            if i > self.plan.first_write || matches!(action, Action::Routine { .. }) {
                self.issue(&frame, action, &mut memory, false)?;
            }
        }
        for action in &self.plan.actions {
            self.issue(&frame, action, &mut memory, true)?;
        }
        Ok(())
    }

    #[track_caller]
    fn issue(
        &self,
        frame: &Frame<'_>,
        action: &Action,
        memory: &mut Memory<'_, '_, '_>,
        is_real: bool,
    ) -> Result<()> {
        let times = usize::from(is_real);
        match *action {
            Action::Zero { slot, bytes } => {
                frame.fill(&mut *memory.slots[slot].view_mut(..times * bytes)?, 0)
            }
            Action::Copy { slot, target } => {
                let bytes = ..times * memory.targets[target].len();
                frame.copy(
                    &*memory.slots[slot].view(bytes)?,
                    &mut *memory.targets[target].view_mut(bytes)?,
                )
            }
            Action::Routine { ref routine, ref bindings } => {
                let (mut inputs, mut output) = (SmallVec::<[_; 8]>::new(), None);
                for bound in self.bindings(bindings, memory)? {
                    match bound {
                        Bytes::Buffer(input) => inputs.push(input),
                        Bytes::BufferMut(written) => output = Some(written),
                        _ => unreachable!("a routine has only buffers"),
                    }
                }
                let launcher = Launcher { frame, is_rehearsal: !is_real };
                routine.run(launcher, &inputs, &mut output.expect("a routine has an output"))
            }
            Action::Launch(ref launch) => {
                let words = self.words(launch);
                let words = bytemuck::cast_slice(&words);
                let mut bindings = self.bindings(&launch.bindings, memory)?;
                if launch.arguments.is_uniform {
                    bindings.push(Bytes::Uniform(words));
                }
                let push = if launch.arguments.is_uniform { &[] } else { words };
                let grid = Grid::groups([times * launch.groups[0], launch.groups[1], 1]);
                frame.run(grid, launch.program.bind_bytes(&mut bindings, push)?)
            }
        }
    }

    fn words(&self, launch: &Launch) -> SmallVec<[u32; 64]> {
        let mut words = SmallVec::from_slice(&launch.arguments.words);
        for word in &launch.arguments.numbers {
            let bits = self.flat.numbers[word.slot as usize][word.part];
            words[word.position] = (if word.is_high { bits >> 32 } else { bits }) as u32;
        }
        words
    }

    fn bindings<'a>(
        &'a self,
        bindings: &[Binding],
        memory: &'a mut Memory<'_, '_, '_>,
    ) -> Result<SmallVec<[Bytes<'a>; 8]>> {
        let mut bound = SmallVec::new();
        for binding in bindings {
            bound.push(match binding.place {
                Place::Input(input) => {
                    let bytes = binding.bytes.clone();
                    #[cfg(feature = "testing")]
                    let bytes = crate::testing::to_bind(bytes);
                    Bytes::Buffer(self.flat.inputs[input].into_view(bytes)?)
                }
                Place::Table(table) => {
                    Bytes::Buffer(memory.tables[table].view(binding.bytes.clone())?)
                }
                // The loop below fills these in.
                Place::Target(_) | Place::Slot(_) => Bytes::Uniform(&[]),
            });
        }
        // What can be written is lent once: mutably to one binding, or shared among those that read.
        let targets =
            memory.targets.iter_mut().enumerate().map(|(i, it)| (Place::Target(i), &mut **it));
        let slots = memory.slots.iter_mut().enumerate().map(|(i, it)| (Place::Slot(i), &mut **it));
        for (place, slice) in targets.chain(slots) {
            let mut users =
                bindings.iter().zip(&mut bound).filter(|(it, _)| it.place == place).peekable();
            if let Some((binding, bound)) = users.next_if(|(binding, _)| binding.writes) {
                *bound = Bytes::BufferMut(slice.view_mut(binding.bytes.clone())?);
                continue;
            }
            let slice = &*slice;
            for (binding, bound) in users {
                *bound = Bytes::Buffer(slice.view(binding.bytes.clone())?);
            }
        }
        Ok(bound)
    }
}

//! The bounds of an access through a pointer: one for each index on the way from its variable.

use std::collections::HashMap;

use spirv::{Decoration, GLOp, Op, StorageClass};

use super::report::word_array_block;
use super::{Bound, Bounds, Check, Part, Target};
use crate::layout::Member;
use crate::lengths::known_length;
use crate::{Instruction, MatrixAccess};

/// Maps a buffer's variable to an alias of it that is an array of words: the ids of the alias's
/// variable and block type. The alias's `OpArrayLength` gives the buffer's size.
pub(super) type WordViews = HashMap<u32, (u32, u32)>;

/// An access, as the indices that lead to it from a variable.
struct Path<'m> {
    variable: u32,
    class: StorageClass,
    ty: Instruction<'m>,
    binding: Option<u32>,
    /// The index into an array of descriptors, if the variable is one.
    descriptor: Option<u32>,
    /// All indices, including that one.
    indices: Vec<u32>,
    writes: bool,
}

impl Bounds<'_, '_> {
    /// `matrix` is given if the access is a cooperative matrix that starts at the pointer.
    pub(super) fn pointer(
        &mut self,
        pointer: u32,
        writes: bool,
        matrix: Option<MatrixAccess>,
    ) -> Option<()> {
        let module = self.editor.module;
        let (root, indices) = module.access_path(pointer)?;
        if root.op == Op::ImageTexelPointer {
            self.pointer(root.word(3), writes, None)?;
            return self.texel_pointer(&root, writes);
        }
        let (variable, (class, ty)) = (root.word(2), module.pointee(root.word(2))?);
        if class == StorageClass::PhysicalStorageBuffer {
            return Some(());
        }
        let binding = module.decoration(variable, Decoration::Binding);
        let descriptor =
            indices.first().copied().filter(|_| binding.is_some() && ty.op == Op::TypeArray);
        let path = Path { variable, class, ty, binding, descriptor, indices, writes };
        let is_buffer = matches!(class, StorageClass::StorageBuffer | StorageClass::Uniform)
            && (self.options.guard_buffers || self.is_checking());
        self.indices(&path, is_buffer, matrix)?;
        if is_buffer { self.fixed_part(&path) } else { Some(()) }
    }

    fn indices(
        &mut self,
        path: &Path<'_>,
        is_buffer: bool,
        matrix: Option<MatrixAccess>,
    ) -> Option<()> {
        let module = self.editor.module;
        let (mut ty, mut parent) = (path.ty, None);
        for (depth, &index) in path.indices.iter().enumerate() {
            if ty.op == Op::TypeStruct {
                let member = u16::try_from(module.constant(index)?).ok()?;
                parent = Some((ty, u32::from(member)));
                ty = module.get(ty.word(2 + usize::from(member)))?;
                continue;
            }
            let part = match ty.op {
                _ if depth == 0 && path.descriptor.is_some() => Part::Descriptor,
                Op::TypeRuntimeArray => Part::Element,
                _ => Part::Inner,
            };
            let in_block = is_buffer && part != Part::Descriptor;
            let matrix = matrix.filter(|_| depth + 1 == path.indices.len());
            let matrix = matrix.filter(|_| in_block || self.is_checking());
            let marked = self.marked(index);
            let fixed_len = match ty.op {
                Op::TypeVector | Op::TypeMatrix => Some(ty.word(3).into()),
                _ => module.constant(ty.word(3)),
            };
            let in_range = module.constant(index).zip(fixed_len).is_some_and(|(at, len)| at < len);
            if marked.is_some() || matrix.is_some() || in_block && !in_range {
                let len = match ty.op {
                    Op::TypeRuntimeArray => self.runtime_length(path, parent?)?,
                    Op::TypeArray => self.editor.emit_as_index(ty.word(3))?,
                    Op::TypeCooperativeMatrixKHR => {
                        self.editor.emit_uint(Op::CooperativeMatrixLengthKHR, &[ty.word(1)])
                    }
                    _ => self.editor.uint(ty.word(3)),
                };
                let (index, names, guarded) = match marked {
                    Some(marked) => (marked.index, marked.names, !marked.clamped),
                    None => (index, Vec::new(), self.options.guard_buffers),
                };
                let target = match path.binding {
                    Some(_) => Target::Binding(path.binding, part),
                    None => Target::Array(names),
                };
                // Robust access does not cover cooperative matrices, so they are always guarded.
                self.add(index, len, target, path.writes, guarded || matrix.is_some())?;
                if let Some(matrix) = matrix {
                    self.last_of_matrix(matrix)?;
                }
            }
            ty = module.get(ty.word(2))?;
        }
        Some(())
    }

    fn runtime_length(
        &mut self,
        path: &Path<'_>,
        (block, member): (Instruction<'_>, u32),
    ) -> Option<u32> {
        let known = self.options.known_sizes.iter().find(|size| Some(size.0) == path.binding);
        let length = match (known, path.descriptor) {
            (Some(&(_, bytes)), None) => known_length(self.editor.module, block, member, bytes)?,
            // The blocks of an array may differ in size, and the driver's length is wrong for the
            // large ones. So checked mode skips this bound. A guard uses the driver's length.
            (Some(_), Some(_)) if !self.options.guard_buffers => u32::MAX,
            _ => return Some(self.array_length(path, (path.variable, block.word(1)), member)),
        };
        Some(self.editor.uint(length))
    }

    /// Emits `OpArrayLength` on a variable, or on the element of it that the path chooses.
    fn array_length(&mut self, path: &Path<'_>, (variable, block): (u32, u32), member: u32) -> u32 {
        let mut pointer = variable;
        if let Some(index) = path.descriptor {
            let ty = self.editor.pointer_type(path.class, block);
            pointer = self.editor.emit(Op::AccessChain, ty, &[variable, index]);
            self.inherit_non_uniform(pointer, index);
        }
        self.editor.emit_uint(Op::ArrayLength, &[pointer, member])
    }

    pub(super) fn inherit_non_uniform(&mut self, id: u32, from: u32) {
        if self.editor.module.decoration(from, Decoration::NonUniform).is_some() {
            self.editor.decorate(id, Decoration::NonUniform, &[]);
        }
    }

    /// Adds the bound on the last array element that a matrix covers, after that on the first.
    fn last_of_matrix(&mut self, matrix: MatrixAccess) -> Option<()> {
        let (first, editor) = (self.found.last()?, &mut *self.editor);
        let [one, largest] = [1, u32::MAX].map(|value| editor.uint(value));
        let [stride, lines, line_length] =
            [matrix.stride, matrix.lines, matrix.line_length].map(|id| editor.emit_as_index(id));
        let [component, element] =
            [matrix.component_bytes, matrix.element_bytes].map(|bytes| editor.uint(bytes));
        let line_bytes = editor.emit_uint(Op::IMul, &[line_length?, component]);
        let last_byte = editor.emit_uint(Op::ISub, &[line_bytes, one]);
        let across = editor.emit_uint(Op::UDiv, &[last_byte, element]);

        // The sum saturates. Limiting the stride first keeps the product from wrapping.
        let (uint, steps) = (editor.uint_type(), editor.emit_uint(Op::ISub, &[lines?, one]));
        let divisor = editor.emit_glsl(GLOp::UMax, uint, &[steps, one]);
        let room = editor.emit_uint(Op::ISub, &[largest, across]);
        let widest = editor.emit_uint(Op::UDiv, &[room, divisor]);
        let stride = editor.emit_min(stride?, widest);
        let down = editor.emit_uint(Op::IMul, &[stride, steps]);
        let span = editor.emit_uint(Op::IAdd, &[down, across]);
        let room = editor.emit_uint(Op::ISub, &[largest, span]);
        let start = editor.emit_min(first.index, room);
        let index = editor.emit_uint(Op::IAdd, &[start, span]);
        let check = Check { signed: false, ..first.check.clone() };
        self.found.push(Bound { index, len: first.len, check, guarded: true });
        Some(())
    }

    /// Bounds the part of a block that comes before any runtime array. The library makes sure that
    /// a buffer holds its first block, so this is needed only for a larger alias of that block.
    fn fixed_part(&mut self, path: &Path<'_>) -> Option<()> {
        let module = self.editor.module;
        let skipped = usize::from(path.descriptor.is_some());
        let mut at = Member::block(path.ty.word(1 + skipped));
        let is_storage = path.class == StorageClass::StorageBuffer
            || module.decoration(at.ty, Decoration::BufferBlock).is_some();
        let min_bytes = self.options.min_bytes.get(path.binding? as usize).copied().unwrap_or(0);
        if !is_storage || path.indices.len() == skipped || at.size(module) <= min_bytes.into() {
            return Some(());
        }
        let (mut fixed, mut computed) = (0, self.editor.uint(0));
        for &index in &path.indices[skipped..] {
            let ty = module.get(at.ty)?;
            let step;
            match ty.op {
                Op::TypeStruct => {
                    (step, at) = Member::of(module, ty, module.constant(index)?.try_into().ok()?);
                    fixed += step;
                }
                Op::TypeArray => {
                    (step, at) = at.element(module, ty);
                    let (index, stride) =
                        (self.editor.emit_as_index(index)?, self.editor.uint(step as u32));
                    let offset = self.editor.emit_uint(Op::IMul, &[index, stride]);
                    computed = self.editor.emit_uint(Op::IAdd, &[computed, offset]);
                }
                _ => break,
            }
        }
        let last = u32::try_from((fixed + at.size(module)).saturating_sub(1)).ok()?;
        let [last, four] = [last, 4].map(|value| self.editor.uint(value));
        let last_byte = self.editor.emit_uint(Op::IAdd, &[computed, last]);
        let index = self.editor.emit_uint(Op::UDiv, &[last_byte, four]);
        let len = match self.options.known_sizes.iter().find(|size| Some(size.0) == path.binding) {
            Some(&(_, bytes)) if path.descriptor.is_none() => self.editor.uint((bytes / 4) as u32),
            _ => {
                let view = self.word_view(path);
                self.array_length(path, view, 0)
            }
        };
        let target = Target::Binding(path.binding, Part::Word);
        let check = Check { target, writes: path.writes, signed: false };
        self.found.push(Bound { index, len, check, guarded: self.options.guard_buffers });
        Some(())
    }

    fn word_view(&mut self, path: &Path<'_>) -> (u32, u32) {
        let editor = &mut *self.editor;
        *self.word_views.entry(path.variable).or_insert_with(|| {
            let block = word_array_block(editor, path.class);
            editor.decorate_member(block, 0, Decoration::NonWritable, &[]);
            let ty = match path.descriptor {
                Some(_) => editor.declare_new(Op::TypeArray, &[block, path.ty.word(3)]),
                None => block,
            };
            let variable = editor.variable(path.class, ty, None);
            editor.decorate(variable, Decoration::DescriptorSet, &[0]);
            editor.decorate(variable, Decoration::Binding, path.binding.as_slice());
            (variable, block)
        })
    }
}

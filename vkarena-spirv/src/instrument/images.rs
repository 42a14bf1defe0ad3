//! The bounds of an access to an image by texel coordinates. Sampling needs none, since the
//! sampler's address mode covers every coordinate.

use spirv::{Capability, Decoration, Dim, ImageOperands, Op};

use super::{Bound, Bounds, Check, Part, Target};
use crate::{Instruction, Module};

/// A longer chain of loads and calls is not followed to its variable.
const MAX_STEPS: u32 = 16;

/// One access. All but `writes` are ids.
#[derive(Default)]
struct Access {
    image: u32,
    /// The image's type.
    ty: u32,
    binding: Option<u32>,
    coordinate: Option<u32>,
    level: Option<u32>,
    offset: Option<u32>,
    writes: bool,
}

impl Bounds<'_, '_> {
    fn covers_images(&self) -> bool {
        self.options.guard_images || self.is_checking()
    }

    pub(super) fn image(&mut self, it: &Instruction<'_>) -> Option<()> {
        if !self.covers_images() {
            return Some(());
        }
        let module = self.editor.module;
        let (image, coordinate, operands) = match it.op {
            Op::ImageWrite => (it.word(1), Some(it.word(2)), it.words_from(4)),
            Op::ImageQuerySizeLod => {
                (it.word(3), None, &[ImageOperands::LOD.bits(), it.word(4)][..])
            }
            _ => (it.word(3), Some(it.word(4)), it.words_from(5)),
        };
        // The operands follow their mask in the order of its bits.
        let mut operands = operands.iter().copied();
        let mask = ImageOperands::from_bits_truncate(operands.next().unwrap_or(0));
        let mut operand = |bits| if mask.intersects(bits) { operands.next() } else { None };
        self.texel(Access {
            image,
            ty: module.type_of(image)?.word(1),
            binding: binding_of(module, image, 0),
            coordinate,
            level: operand(ImageOperands::LOD),
            offset: operand(ImageOperands::CONST_OFFSET | ImageOperands::OFFSET),
            writes: it.op == Op::ImageWrite,
        })
    }

    /// The bounds of an atomic operation on an `OpImageTexelPointer`.
    pub(super) fn texel_pointer(&mut self, it: &Instruction<'_>, writes: bool) -> Option<()> {
        if !self.covers_images() {
            return Some(());
        }
        let (module, pointer) = (self.editor.module, it.word(3));
        let ty = module.pointee(pointer)?.1.word(1);
        let image = self.editor.emit(Op::Load, ty, &[pointer]);
        self.inherit_non_uniform(image, pointer);
        let (binding, coordinate) = (binding_of(module, pointer, 0), Some(it.word(4)));
        self.texel(Access { image, ty, binding, coordinate, writes, ..Access::default() })
    }

    fn texel(&mut self, access: Access) -> Option<()> {
        let (module, guarded) = (self.editor.module, self.options.guard_images);
        let ty = module.get(access.ty)?;
        let mut parts = match Dim::from_u32(ty.word(3))? {
            Dim::DimBuffer => vec![Part::Element],
            Dim::Dim1D => vec![Part::Axis(0)],
            Dim::Dim2D => vec![Part::Axis(0), Part::Axis(1)],
            Dim::Dim3D => vec![Part::Axis(0), Part::Axis(1), Part::Axis(2)],
            _ => return None,
        };
        parts.extend((ty.word(5) != 0).then_some(Part::Layer));
        let has_levels = !ty.is_storage_image() && parts != [Part::Element];
        self.editor.require(Capability::ImageQuery);

        let mut level = self.editor.uint(0);
        if let Some(given) = access.level.filter(|&id| has_levels && module.constant(id) != Some(0))
        {
            let levels = self.editor.emit_uint(Op::ImageQueryLevels, &[access.image]);
            let target = Target::Binding(access.binding, Part::Level);
            self.add(given, levels, target, access.writes, guarded)?;
            // The query for the size must not stray either.
            let one = self.editor.uint(1);
            let last = self.editor.emit_uint(Op::ISub, &[levels, one]);
            level = self.editor.emit_min(self.found.last()?.index, last);
        }
        let Some(coordinate) = access.coordinate else { return Some(()) };
        let uint = self.editor.uint_type();
        let size_type = self.editor.lanes_type(uint, parts.len() as u32);
        let size = match has_levels {
            true => self.editor.emit(Op::ImageQuerySizeLod, size_type, &[access.image, level]),
            false => self.editor.emit(Op::ImageQuerySize, size_type, &[access.image]),
        };
        for (lane, &part) in (0..).zip(&parts) {
            let mut index = self.lane(coordinate, lane)?;
            if let Some(offset) = access.offset.filter(|_| part != Part::Layer) {
                let offset = self.lane(offset, lane)?;
                index = self.editor.emit_uint(Op::IAdd, &[index, offset]);
            }
            let len = match parts.len() {
                1 => size,
                _ => self.editor.emit_uint(Op::CompositeExtract, &[size, lane]),
            };
            let target = Target::Binding(access.binding, part);
            let check = Check { target, writes: access.writes, signed: true };
            self.found.push(Bound { index, len, check, guarded });
        }
        Some(())
    }

    /// One component of an integer scalar or vector, as 32 bits.
    fn lane(&mut self, value: u32, lane: u32) -> Option<u32> {
        let module = self.editor.module;
        let ty = module.type_of(value)?.word(1);
        let (scalar, (bits, lanes)) = (module.scalar(ty)?.word(1), module.numeric(ty)?);
        let part = match lanes {
            1 => value,
            _ => self.editor.emit(Op::CompositeExtract, scalar, &[value, lane]),
        };
        Some(if bits == 32 { part } else { self.editor.emit_uint(Op::SConvert, &[part]) })
    }
}

/// The binding that an image comes from, if it can come from only one.
fn binding_of(module: &Module<'_>, id: u32, steps: u32) -> Option<u32> {
    let it = module.get(id).filter(|_| steps < MAX_STEPS)?;
    match it.op {
        Op::Variable => module.decoration(id, Decoration::Binding),
        Op::Load | Op::Image | Op::CopyObject | Op::AccessChain | Op::InBoundsAccessChain => {
            binding_of(module, it.word(3), steps + 1)
        }
        Op::FunctionParameter => {
            let at =
                module.instructions.iter().position(|other| std::ptr::eq(other.words, it.words))?;
            let start = module.instructions[..at].iter().rposition(|it| it.op == Op::Function)?;
            let parameters = module.instructions[start..at].iter();
            let position = parameters.filter(|it| it.op == Op::FunctionParameter).count();
            let function = module.instructions[start].word(2);
            let calls = module.all(Op::FunctionCall).filter(|call| call.word(3) == function);
            // A call takes a quarter of the steps, so that nested calls cannot multiply the work.
            let mut bindings = calls
                .map(|call| binding_of(module, call.word(4 + position), steps + MAX_STEPS / 4));
            let first = bindings.next()??;
            bindings.all(|other| other == Some(first)).then_some(first)
        }
        _ => None,
    }
}

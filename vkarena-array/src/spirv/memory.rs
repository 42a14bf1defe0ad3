//! Loads and stores. Neighbouring scalars at an aligned address move as one vector.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Capability, Op, Scope, StorageClass, Word};

use super::emit::Emitter;
use super::module::Module;
use crate::kernel::{Address, Form, Id, Inst, Kernel, Memory, Reg, Store};
use crate::types::DType;

/// An element of a window that is seen as an array of vectors of some width.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Element {
    window: usize,
    width: usize,
    index: Form,
}

impl Element {
    /// The vector that holds a scalar, and the scalar's place in it, if that place is known.
    fn around(
        kernel: &Kernel,
        window: usize,
        scalar: &Form,
        width: usize,
    ) -> Option<(Self, usize)> {
        let bound = &kernel.windows[window];
        let scalar = scalar.clone() + -(bound.scalars.start as i64);
        let fits = width * bound.dtype.bytes() <= 16
            && scalar.common_divisor(width as i64) == width as i64;
        let (index, lane) = fits.then(|| scalar.split(width as i64))?;
        Some((Self { window, width, index }, lane as usize))
    }

    /// The widest vector around a scalar that `suits`, or else the scalar alone.
    fn widest(
        kernel: &Kernel,
        window: usize,
        scalar: &Form,
        suits: impl Fn(&Self) -> bool,
    ) -> (Self, usize) {
        let mut all =
            [4, 2, 1].into_iter().filter_map(|width| Self::around(kernel, window, scalar, width));
        all.find(|(vector, _)| vector.width == 1 || suits(vector))
            .expect("a scalar is always aligned")
    }
}

/// For each vector, which of its scalars are used, as a bit for each.
fn lanes_in_use<'a>(
    kernel: &Kernel,
    uses: impl Iterator<Item = (usize, &'a Form)>,
) -> FxHashMap<Element, u32> {
    let mut lanes = FxHashMap::default();
    for (window, scalar) in uses {
        for (vector, lane) in
            [4, 2].into_iter().filter_map(|width| Element::around(kernel, window, scalar, width))
        {
            *lanes.entry(vector).or_default() |= 1 << lane;
        }
    }
    lanes
}

pub(super) struct Buffers {
    wanted: FxHashMap<Element, u32>,
    loaded: FxHashMap<Element, Word>,
    /// A variable for each window, width and type that it is seen with.
    variables: FxHashMap<(usize, usize, DType), Word>,
}

impl Buffers {
    pub fn new(kernel: &Kernel) -> Self {
        let loads = kernel.window_of.iter().filter_map(|(&id, &window)| match &kernel.code[id] {
            Some((Inst::Load(address), _)) => Some((window, &address.index)),
            _ => None,
        });
        Self {
            wanted: lanes_in_use(kernel, loads),
            loaded: FxHashMap::default(),
            variables: FxHashMap::default(),
        }
    }
}

impl Module {
    /// The type of a vector in memory, and that of the registers that hold it.
    fn stored_and_held(&mut self, dtype: DType, width: usize) -> [Word; 2] {
        match dtype.bytes() {
            1 => self.require(Capability::StorageBuffer8BitAccess),
            2 => self.require(Capability::StorageBuffer16BitAccess),
            _ => {}
        }
        let stored =
            if dtype.is_float() { self.float(dtype.bits()) } else { self.integer(dtype.bits()) };
        [stored, self.reg(Reg::of(dtype))].map(|scalar| self.vector(scalar, width))
    }

    fn resize(&mut self, dtype: DType, to: Word, value: Word) -> Word {
        match dtype {
            DType::F16 => self.op(Op::FConvert, to, &[value]),
            _ if dtype.bytes() < 4 => self.op(Op::UConvert, to, &[value]),
            _ => value,
        }
    }

    /// Adds a float by exchanging the bits of the sum for those that it was made from.
    fn add_by_exchange(&mut self, reg: Reg, pointer: Word, value: Word) {
        let bits = if reg.is_wide() { Reg::U64 } else { Reg::U32 };
        let [device, relaxed] = [Scope::Device as Word, 0].map(|it| self.word(it));
        let first = self.on(bits, Op::AtomicLoad, &[pointer, device, relaxed]);
        let start = [(bits, first), (Reg::Bool, self.constant(Reg::Bool, 1))];
        let attempt = |module: &mut Self, state: &[Word]| {
            let old = module.on(reg, Op::Bitcast, &state[..1]);
            let sum = module.on(reg, Op::FAdd, &[old, value]);
            let new = module.on(bits, Op::Bitcast, &[sum]);
            let operands = [pointer, device, relaxed, relaxed, new, state[0]];
            let found = module.on(bits, Op::AtomicCompareExchange, &operands);
            vec![found, module.on(Reg::Bool, Op::INotEqual, &[found, state[0]])]
        };
        self.repeat(&start, |_, state| state[1], attempt);
    }
}

impl Emitter<'_> {
    /// A pointer to an element, whose scalars are taken to be of `dtype`.
    fn pointer(&mut self, element: &Element, dtype: DType) -> Word {
        let index = self.form(&element.index, Some((element.window, element.width)));
        let (module, window) = (&mut self.module, &self.kernel.windows[element.window]);
        let [stored, _] = module.stored_and_held(dtype, element.width);
        let variable = self.buffers.variables.entry((element.window, element.width, dtype));
        let variable = *variable.or_insert_with(|| {
            let block = module.block(stored, element.width * dtype.bytes(), None, !window.writes);
            let variable = module.id();
            module.variable(variable, StorageClass::StorageBuffer, block);
            module.bind(variable, element.window);
            let kind = match window.memory {
                Memory::Input(_) => "input",
                Memory::Target(_) => "target",
                Memory::Table(_) => "table",
                Memory::Stored(_) | Memory::Staged(_) => "temporary",
            };
            module.name(variable, &format!("{kind}_{}", element.window));
            variable
        });
        let member = module.word(0);
        module.pointer(StorageClass::StorageBuffer, stored, &[variable, member, index])
    }

    pub fn load(&mut self, id: Id, address: &Address) -> Word {
        let (window, dtype) = (self.kernel.window_of[&id], address.dtype);
        // A vector is worth loading if both of its halves are used. One that is not used whole
        // must not reach past the end.
        let suits = |vector: &Element| {
            let (lanes, half) = (self.buffers.wanted[vector], vector.width / 2);
            let is_whole = self.kernel.windows[window].scalars.len().is_multiple_of(vector.width);
            lanes.count_ones() as usize == vector.width
                || (is_whole && lanes >> half != 0 && lanes & ((1 << half) - 1) != 0)
        };
        let (element, lane) = Element::widest(self.kernel, window, &address.index, suits);
        let vector = self.buffers.loaded.get(&element).copied().unwrap_or_else(|| {
            let pointer = self.pointer(&element, dtype);
            let [stored, held] = self.module.stored_and_held(dtype, element.width);
            let loaded = self.module.op(Op::Load, stored, &[pointer]);
            let vector = self.module.resize(dtype, held, loaded);
            self.buffers.loaded.insert(element.clone(), vector);
            vector
        });
        match element.width {
            1 => vector,
            _ => self.module.on(Reg::of(dtype), Op::CompositeExtract, &[vector, lane as Word]),
        }
    }

    pub fn stores(&mut self) {
        let kernel = self.kernel;
        let window_of = |store: &Store| {
            let found = kernel.windows.iter().position(|it| it.memory == store.address.memory);
            found.expect("each store has a window")
        };
        for stores in kernel.stores.chunk_by(|a, b| a.guard == b.guard) {
            let guard = self.result(stores[0].guard);
            if stores[0].adds {
                stores.iter().for_each(|store| self.add(guard, window_of(store), store));
                continue;
            }
            let lanes =
                lanes_in_use(kernel, stores.iter().map(|it| (window_of(it), &it.address.index)));
            let is_whole = |vector: &Element| lanes[vector].count_ones() as usize == vector.width;
            let (mut vectors, mut order) = (FxHashMap::<_, [Word; 4]>::default(), Vec::new());
            for store in stores {
                let (element, lane) =
                    Element::widest(kernel, window_of(store), &store.address.index, is_whole);
                vectors.entry(element.clone()).or_default()[lane] = self.result(store.value);
                order.push(element);
            }
            let mut seen = FxHashSet::default();
            let ready = |element: &Element| {
                self.pointer_and_value(element, &vectors[element][..element.width])
            };
            let ready: Vec<_> =
                order.iter().filter(|&element| seen.insert(element)).map(ready).collect();
            self.module
                .when(guard, |module| ready.iter().for_each(|it| module.statement(Op::Store, it)));
        }
    }

    fn pointer_and_value(&mut self, element: &Element, scalars: &[Word]) -> [Word; 2] {
        let dtype = self.kernel.windows[element.window].dtype;
        let [stored, held] = self.module.stored_and_held(dtype, element.width);
        let value = match *scalars {
            [scalar] => scalar,
            _ => self.module.op(Op::CompositeConstruct, held, scalars),
        };
        [self.pointer(element, dtype), self.module.resize(dtype, stored, value)]
    }

    fn add(&mut self, guard: Word, window: usize, store: &Store) {
        let (dtype, value) = (store.address.dtype, self.result(store.value));
        let (reg, is_native) = (Reg::of(dtype), dtype == DType::F32 && self.device.has_f32_atomics);
        let seen_as = match reg.is_wide() {
            _ if is_native => dtype,
            true => DType::U64,
            false => DType::U32,
        };
        let (element, _) = Element::widest(self.kernel, window, &store.address.index, |_| false);
        let pointer = self.pointer(&element, seen_as);
        if reg.is_wide() {
            self.module.require(Capability::Int64Atomics);
        } else if is_native {
            self.module.require(Capability::AtomicFloat32AddEXT);
        }
        self.module.when(guard, |module| {
            if dtype.is_float() && !is_native {
                return module.add_by_exchange(reg, pointer, value);
            }
            let [device, relaxed] = [Scope::Device as Word, 0].map(|it| module.word(it));
            let op = if is_native { Op::AtomicFAddEXT } else { Op::AtomicIAdd };
            module.on(reg, op, &[pointer, device, relaxed, value]);
        });
    }
}

//! The compiled form of `shaders/library.glsl`. A kernel that calls into it starts as a copy of
//! its types and constants, and takes the functions that it reaches, with their ids unchanged.

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, Op, Word};

#[derive(Default)]
pub struct Library {
    /// Greater than every id.
    pub bound: Word,
    /// The id of `GLSL.std.450`.
    pub glsl: Word,
    pub capabilities: Vec<Word>,
    /// The instructions that declare types and constants.
    pub globals: Vec<Vec<Word>>,
    names: FxHashMap<String, Word>,
    functions: FxHashMap<Word, Function>,
}

#[derive(Default)]
struct Function {
    code: Vec<Word>,
    decorations: Vec<Word>,
    calls: Vec<Word>,
}

impl Library {
    /// The one for `f64` has the functions of `f32` too.
    pub fn get(with_f64: bool) -> &'static Self {
        static F32: LazyLock<Library> =
            LazyLock::new(|| Library::parse(include_bytes!("../../shaders/library_f32.spv")));
        static F64: LazyLock<Library> =
            LazyLock::new(|| Library::parse(include_bytes!("../../shaders/library_f64.spv")));
        if with_f64 { &F64 } else { &F32 }
    }

    fn parse(bytes: &[u8]) -> Self {
        let words: Vec<_> =
            bytes.as_chunks().0.iter().map(|&word| Word::from_le_bytes(word)).collect();
        let mut library = Self { bound: words[3], ..Self::default() };
        let (mut rest, mut function) = (&words[5..], None);
        let mut precise = FxHashMap::default();
        while let Some(&first) = rest.first() {
            let it;
            (it, rest) = rest.split_at(first as usize >> 16);
            let op = Op::from_u32(first & 0xffff).expect("the library is valid SPIR-V");
            if op == Op::Function {
                function = Some(it[2]);
            }
            if let Some(id) = function {
                let function = library.functions.entry(id).or_default();
                function.code.extend(it);
                function.calls.extend(it.get(3).filter(|_| op == Op::FunctionCall));
                // The third word is where an operation has its result, before any use of that.
                let decoration: Option<&[Word]> =
                    it.get(2).and_then(|result| precise.remove(result));
                function.decorations.extend(decoration.unwrap_or_default());
                continue;
            }
            match op {
                Op::Capability => library.capabilities.push(it[1]),
                Op::ExtInstImport => library.glsl = it[1],
                Op::Decorate if it[2] == Decoration::NoContraction as Word => {
                    _ = precise.insert(it[1], it)
                }
                // A function's name is followed by the types of its parameters.
                Op::Name => {
                    let bytes = it[2..].iter().flat_map(|word| word.to_le_bytes());
                    if let Some((name, _)) =
                        bytes.map(char::from).collect::<String>().split_once('(')
                    {
                        library.names.insert(name.into(), it[1]);
                    }
                }
                Op::Undef => library.globals.push(it.to_vec()),
                _ if (Op::TypeVoid as Word..=Op::ConstantNull as Word).contains(&(op as Word)) => {
                    library.globals.push(it.to_vec());
                }
                _ => {}
            }
        }
        library
    }

    pub fn function(&self, name: &str) -> Word {
        self.names[name]
    }

    /// The decorations and the code of these functions and of all that they call.
    pub fn link(&self, mut wanted: Vec<Word>) -> (Vec<Word>, Vec<Word>) {
        let (mut seen, mut decorations, mut code) = (FxHashSet::default(), Vec::new(), Vec::new());
        while let Some(id) = wanted.pop() {
            if seen.insert(id) {
                let function = &self.functions[&id];
                decorations.extend(&function.decorations);
                code.extend(&function.code);
                wanted.extend(&function.calls);
            }
        }
        (decorations, code)
    }
}

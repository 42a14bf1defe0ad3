//! spirv-reflect, which shares no code with the build, checks the bindings and offsets of every
//! kernel that this repository builds. It aborts on what it dislikes, so it has its own process.

mod rewrites;

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use spirv_reflect::ShaderModule;
use spirv_reflect::types::{ReflectBlockVariable, ReflectDescriptorType as Kind};
use vkarena_runtime::__private::{Contents, Kernel, Member, Resource, Type};

/// One kernel, as it is linked into a program.
struct Built {
    /// From its `__SPIRV` to the end of its impls.
    code: String,
    words: Vec<u32>,
}

fn every_kernel() -> Vec<Built> {
    [env!("OUT_DIR"), test_kernels::OUT_DIR].into_iter().flat_map(kernels_in).collect()
}

fn kernels_in(out_dir: &str) -> Vec<Built> {
    let out = Path::new(out_dir).join("vkarena");
    let files = fs::read_dir(&out).unwrap().map(|entry| entry.unwrap().path());
    let mut kernels = Vec::new();
    for set in files.filter(|path| path.is_file()) {
        for code in fs::read_to_string(set).unwrap().split("static __SPIRV").skip(1) {
            let bytes = fs::read(out.join(code.split('"').nth(1).unwrap())).unwrap();
            let words = bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)).collect();
            kernels.push(Built { code: code.split("constants: |").next().unwrap().into(), words });
        }
    }
    kernels
}

/// The text between each `start` and the next comma or space.
fn values<'a>(code: &'a str, start: &str) -> Vec<&'a str> {
    code.split(start).skip(1).map(|rest| rest.split([',', ' ']).next().unwrap()).collect()
}

/// spirv-reflect reads only SPIR-V 1.0, so this spells the same declarations the old way.
fn downgrade(words: &[u32]) -> Vec<u32> {
    const STORAGE_BUFFER: u32 = 12;
    const UNIFORM: u32 = 2;
    let mut instructions = Vec::new();
    let mut rest = &words[5..];
    while let Some(first) = rest.first() {
        instructions.push(rest.split_off(..(first >> 16) as usize).unwrap().to_vec());
    }
    let op = |it: &[u32]| it[0] & 0xffff;
    let mut storage: Vec<_> = instructions
        .iter()
        .filter(|it| op(it) == 32 && it[2] == STORAGE_BUFFER)
        .map(|it| it[3])
        .collect();
    let arrays = instructions.iter().filter(|it| op(it) == 28 && storage.contains(&it[1]));
    storage.extend(arrays.map(|it| it[2]).collect::<Vec<_>>());
    let elements: HashMap<_, _> =
        instructions.iter().filter(|it| op(it) == 28).map(|it| (it[1], it[2])).collect();
    let mut old = vec![words[0], 0x0001_0000, 0, words[3], 0];
    for mut it in instructions {
        match (op(&it), &mut it[..]) {
            // The entry point lists no buffers.
            (15, _) => it = [&[5 << 16 | 15], &it[1..5]].concat(),
            // Block becomes BufferBlock, and pointers and variables change their class.
            (71, [_, id, kind @ 2]) if storage.contains(id) => *kind = 3,
            (32, [_, _, class @ STORAGE_BUFFER, _]) => *class = UNIFORM,
            (59, [_, _, _, class @ STORAGE_BUFFER]) => *class = UNIFORM,
            // Specialization constants become plain ones; only shared arrays depend on them.
            (48..=51, [first, ..]) => *first -= 7,
            (52, [_, ty, id, ..]) => it = vec![4 << 16 | 43, *ty, *id, 1],
            // It crashes on a runtime array of arrays of structs; their offsets need no array.
            (29, [_, _, element]) => *element = *elements.get(element).unwrap_or(element),
            // A device address becomes a 64-bit integer.
            (39, _) => continue,
            (32, [_, id, 5349, _]) => it = vec![4 << 16 | 21, *id, 64, 0],
            _ => {}
        }
        old.extend(it);
    }
    old
}

/// Each member's offset, and then those within it.
fn their_offsets(members: &[ReflectBlockVariable]) -> Vec<u32> {
    let mut members: Vec<_> = members.iter().collect();
    members.sort_by_key(|member| member.offset);
    members.iter().flat_map(|it| [vec![it.offset], their_offsets(&it.members)].concat()).collect()
}

fn our_offsets(members: &[Member]) -> Vec<u32> {
    members.iter().flat_map(|it| [vec![it.offset], offsets_within(&it.ty)].concat()).collect()
}

fn offsets_within(ty: &Type) -> Vec<u32> {
    match ty {
        Type::Array(element, _) => offsets_within(element),
        Type::Struct(it) if !it.name.starts_with("Padded_") => our_offsets(&it.members),
        _ => Vec::new(),
    }
}

fn block_offsets(resource: &Resource) -> Vec<u32> {
    match resource {
        Resource::Uniform(block) | Resource::Storage { contents: Contents::Block(block), .. } => {
            our_offsets(&block.members)
        }
        Resource::Storage { contents: Contents::Array(element), .. } => {
            [vec![0], offsets_within(element)].concat()
        }
        Resource::Storage { contents: Contents::Headed { header, element }, .. } => {
            [our_offsets(&header.members), vec![header.bytes], offsets_within(element)].concat()
        }
        _ => Vec::new(),
    }
}

#[test]
fn spirv_reflect_agrees_on_the_bindings_and_offsets_of_every_kernel() {
    let (mut bindings_checked, mut offsets_checked) = (0, 0);
    for Built { code, words } in every_kernel() {
        let name = *values(&code, "name: __vka::Cow::Borrowed(").last().unwrap();
        let theirs = ShaderModule::load_u32_data(&downgrade(&words)).expect(name);
        let ours = Kernel::from_spirv(&words).expect(name).interface;

        // The optimizer may have dropped an unused binding, but none may be missing in Rust.
        let (kinds, counts) = (values(&code, "BindingKind::"), values(&code, " count: "));
        for binding in theirs.enumerate_descriptor_bindings(None).unwrap() {
            let kind = match binding.descriptor_type {
                Kind::StorageBuffer => "Storage",
                Kind::UniformBuffer => "Uniform",
                Kind::CombinedImageSampler => "Sampled",
                Kind::StorageImage => "Image",
                Kind::UniformTexelBuffer => "Texels",
                other => panic!("{name} has a {other:?}"),
            };
            let at = binding.binding as usize;
            let expected = (0, kinds[at], counts[at]);
            assert_eq!((binding.set, kind, &*binding.count.to_string()), expected, "{name}");
            bindings_checked += 1;
        }

        // Of aliases, one gives the field its type.
        let blocks = theirs.enumerate_descriptor_bindings(None).unwrap();
        let blocks: Vec<_> = blocks.chunk_by(|a, b| a.binding == b.binding).collect();
        assert_eq!(blocks.len(), ours.descriptors.len(), "{name}");
        for (aliases, descriptor) in blocks.iter().zip(&ours.descriptors) {
            let theirs: Vec<_> =
                aliases.iter().map(|it| their_offsets(&it.block.members)).collect();
            let ours = block_offsets(&descriptor.resource);
            assert!(theirs.contains(&ours), "{name}: {ours:?} is not among {theirs:?}");
            offsets_checked += ours.len();
        }

        for block in theirs.enumerate_push_constant_blocks(None).unwrap() {
            assert_eq!(their_offsets(&block.members), our_offsets(&ours.push), "{name}");
            let mut offsets: Vec<_> = block.members.iter().map(|it| it.offset).collect();
            offsets.sort();
            let pushed = values(&code, "arguments.push(").into_iter().map(|it| it.parse().unwrap());
            assert_eq!(offsets, pushed.collect::<Vec<u32>>(), "{name}");
            offsets_checked += offsets.len();
        }
    }
    assert!(bindings_checked > 30 && offsets_checked > 50, "{bindings_checked} {offsets_checked}");
}

//! The debug names and labels that tools such as RenderDoc and Nsight show.

use ash::vk::ObjectType;
use vkarena::{Format, TextureDesc};

use crate::shaders::core::Count;
use crate::support::shim::take_trace;
use crate::{Turn, compute, traced};

#[test]
fn objects_are_named_after_their_lines_and_dispatches_after_their_kernels() {
    let _turn = Turn::take();
    // Names are on by default under the validation layer. Without it, they must be asked for.
    for layer in [true, false] {
        let gpu = traced(
            |builder| if layer { builder } else { builder.validation(false).debug_names(true) },
        );
        let first = line!() + 1;
        drop(gpu.alloc::<u32>(64).unwrap());
        let mut x = gpu.alloc::<u32>(64).unwrap();
        let _texture = gpu.texture(TextureDesc::d2(Format::R8Unorm, [4, 4])).unwrap();
        gpu.frame().run(64, Count { x: &mut x, step: 1 }).unwrap();
        gpu.flush().unwrap();
        // A graph of only a command or two would not be encoded in advance.
        let _graph = gpu
            .record(|frame| (0..8).try_for_each(|_| frame.run(64, Count { x: &mut x, step: 1 })))
            .unwrap();

        let seen = take_trace();
        let is_named = |kind, start: &str| {
            seen.names.iter().any(|(other, name)| *other == kind && name.starts_with(start))
        };
        // The second buffer reuses the first one's memory, under a new name.
        let lines = [(ObjectType::BUFFER, "buffer"); 2].into_iter();
        for ((kind, noun), line) in lines.chain([(ObjectType::IMAGE, "texture")]).zip(first..) {
            assert!(is_named(kind, &format!("{noun} at {}:{line}:", file!())), "{seen:?}");
        }
        let kernel = seen.dispatches[0].clone().unwrap();
        assert!(
            kernel.to_lowercase().ends_with("count") && is_named(ObjectType::PIPELINE, &kernel)
        );
        assert!(seen.dispatches.len() > 1, "a graph's dispatches are encoded when it is made");
        assert!(seen.dispatches.iter().all(|label| label.as_ref() == Some(&kernel)));
    }
}

#[test]
fn with_names_and_profiles_off_the_driver_hears_of_neither() {
    let _turn = Turn::take();
    let gpu = traced(|builder| builder.debug_names(false));
    let profile = gpu.profile().unwrap();
    compute(&gpu, 2);
    let timed = profile.finish().unwrap().has_device_times();
    assert_eq!(take_trace().timestamps > 0, timed);
    compute(&gpu, 2);
    let seen = take_trace();
    assert_eq!((seen.names, seen.dispatches, seen.timestamps), (vec![], vec![None, None], 0));
}

//! Checked mode finds planted faults of every kind, and says what and where they are.

use test_kernels::tests::core::Groups;
use test_kernels::tests::wild::Overrun;
use vkarena::half::f16;
use vkarena::runtime::{Argument, Program};
use vkarena::{BadAccess, Context, Error, Format, Frame, Grid, Result, TextureDesc};

use crate::glsl::{probe, run};
use crate::planted::{KINDS, Kind, Scene};
use crate::support::{self, Gpu, on_every_path_with, shim};
use crate::{assert_fails, indirect, matrices};

fn checked() -> Gpu {
    support::gpu_with(|builder, _| builder.check_access(true))
}

#[track_caller]
fn bad_access<T: std::fmt::Debug>(result: Result<T>) -> BadAccess {
    match result {
        Err(Error::BadAccess { access, .. }) => *access,
        other => panic!("expected BadAccess, not {other:?}"),
    }
}

/// Runs 64 invocations on a view of `len` elements, with no bounds test.
#[track_caller]
fn overrun(frame: &Frame<'_>, len: usize) -> Result<()> {
    frame.run(64, Overrun { x: &mut frame.zeros(len)? })
}

#[test]
fn every_kind_of_stray_access_is_named_and_no_other_is() {
    let test = |gpu: &Context| -> Result<()> {
        let mut scene = Scene::new(gpu)?;
        for (number, kind) in KINDS.iter().enumerate() {
            for run in [Scene::run, Scene::run_program] {
                for i in [kind.end, -2] {
                    run(&mut scene, &gpu.frame(), number, i)?;
                    let access = bad_access(gpu.wait());
                    // This kind fetches at an offset of one, and a report gives the sum.
                    let offset = i64::from(number == 11);
                    let place = (i64::from(i) + offset, kind.end as u64 + offset as u64);
                    // A block of fixed size is checked against its type first.
                    let place = if (number, i) == (2, -2) { (-2, 64) } else { place };
                    assert_eq!((access.index, access.len), place, "kind {number}: {access}");
                    assert_eq!((&*access.kernel, access.invocation), ("Planted", [6, 0, 0]));
                    assert_eq!(access.writes, kind.writes, "kind {number}: {access}");
                    // Where a vector is a variable, it has a name.
                    assert!(access.target == kind.target || kind.target.is_empty(), "{access}");
                }
                for i in [0, kind.end - 1] {
                    run(&mut scene, &gpu.frame(), number, i)?;
                    assert_eq!(scene.seen.item()?, Kind::value(number), "kind {number} at {i}");
                }
            }
        }
        Ok(())
    };
    on_every_path_with(|builder| builder.check_access(true), |gpu| test(gpu).unwrap());
}

#[test]
fn the_message_holds_everything_and_the_line_of_the_run() -> Result<()> {
    let gpu = checked();
    let mut scene = Scene::new(&gpu)?;
    let (ran, line) = (scene.run(&gpu.frame(), 0, 12), line!());
    ran?;
    let expected = format!(
        "kernel Planted read `source` out of bounds: the index is 12, and the length is 10. That \
         was invocation (6, 0, 0) of the run at {}:{line}",
        file!()
    );
    assert_eq!(scene.seen.item().unwrap_err().to_string(), expected);
    let messages = [
        (15, "wrote `picture` out of bounds: y is 12, and the size along y is 2"),
        (10, "the level is 12, and the number of levels is 2"),
        (12, "the layer is 12, and the number of layers is 3"),
        (17, "the index is 12, into an array of 2 descriptors"),
        (20, "wrote `grid.cells` out of bounds: the index is 12, and the length is 3"),
    ];
    for (kind, words) in messages {
        scene.run(&gpu.frame(), kind, 12)?;
        assert_fails!(gpu.wait(), BadAccess, words);
    }
    Ok(())
}

#[test]
fn data_of_the_wrong_shape_is_found_only_in_checked_mode() -> Result<()> {
    let rows = probe(
        &[],
        "layout(local_size_x = 4) in; layout(binding = 1) readonly buffer M { uint m[]; };",
        "uint row = gl_LocalInvocationIndex; for (uint k = 0; k < 5; k++) y[row] += m[5 * row + k];",
    );
    let sums = |gpu: &Context| {
        let (m, mut y) = (gpu.upload(&[1u32; 4 * 3])?, gpu.zeros::<u32>(4)?);
        gpu.frame()
            .run(4, rows.bind([Argument::buffer("m", &m), Argument::buffer_mut("y", &mut y)])?)?;
        y.to_vec()
    };
    assert_eq!(sums(&support::gpu_with(|builder, _| builder.check_access(false)))?[..2], [5, 5]);
    let access = bad_access(sums(&checked()));
    // Two invocations stray, and each would report its own first access.
    assert!([(12, 2), (15, 3)].contains(&(access.index, access.invocation[0])), "{access}");
    Ok(())
}

#[test]
fn every_wait_and_read_reports_once_and_the_context_stays_usable() -> Result<()> {
    let gpu = checked();
    let mut other = gpu.upload(&[1u32, 2])?;
    let picture = gpu.texture(TextureDesc::d2(Format::R32Uint, [1, 1]))?;
    for way in 0..8 {
        let mut call = || match way {
            0 => gpu.wait(),
            1 => gpu.wait_timeout(std::time::Duration::MAX).map(drop),
            2 => other.to_vec().map(drop),
            3 => other.view(..1)?.item().map(drop),
            4 => other.map(|_| ()),
            5 => other.map_mut(|_| ()),
            6 => other.download()?.wait().map(drop),
            _ => picture.to_vec::<u32>().map(drop),
        };
        overrun(&gpu.frame(), 63)?;
        assert_eq!(bad_access(call()).index, 63, "way {way}");
        call()?;
    }
    assert_eq!(other.to_vec()?, [1, 2]);

    let gpu = support::builder(|builder, _| builder.check_access(true)).build()?;
    overrun(&gpu.frame(), 63)?;
    assert_fails!(gpu.shutdown(), BadAccess, "Overrun");
    Ok(())
}

#[test]
fn of_many_runs_the_first_that_strays_is_reported() -> Result<()> {
    let gpu = checked();
    let (frame, line) = (gpu.frame(), line!());
    (0..50).try_for_each(|_| overrun(&frame, 64))?;
    overrun(&frame, 63)?;
    (0..300).try_for_each(|_| overrun(&frame, 1))?;
    let access = bad_access(gpu.wait());
    assert_eq!((access.site.file(), access.site.line(), access.len), (file!(), line + 2, 63));
    gpu.wait()
}

#[test]
fn a_graph_reports_the_recorded_line_at_each_replay_that_strays() -> Result<()> {
    let gpu = checked();
    let program = probe(&[], "", "y[y[0]] = y[0];");
    let mut y = gpu.upload(&[1u32, 0])?;
    let line = line!();
    let graph = gpu.record(|frame| {
        overrun(frame, 64)?;
        frame.run(1, program.bind([Argument::buffer_mut("y", &mut y)])?)
    })?;
    // A report needs neither the program nor its cached pipeline.
    drop(program);
    gpu.trim()?;
    for (index, times) in [(1, 1), (2, 1), (1, 100), (9, 100)] {
        y.write(&[index, 0])?;
        graph.replay(times)?;
        if index == 1 {
            assert_eq!(y.to_vec()?, [1, 1]);
        } else {
            let access = bad_access(y.to_vec());
            assert_eq!(
                (&*access.kernel, access.index, access.site.line()),
                ("Probe", index.into(), line + 3)
            );
        }
    }
    Ok(())
}

#[test]
fn unusual_kernels_are_checked_too() -> Result<()> {
    let gpu = checked();
    let wide = ["ARB_gpu_shader_int64"];
    let cases = [
        (probe(&[], "", "y[5] = 1; return;"), 5),
        (probe(&[], "void set() { if (y[0] == 0) { y[6] = 1; return; } }", "set();"), 6),
        (probe(&[], "const uint TABLE[2] = { 1, 2 };", "y[0] = TABLE[y[0] + 7];"), 7),
        (probe(&[], "", "mat2 m = mat2(y[0]); y[0] = uint(m[y[0] + 8].x);"), 8),
        (probe(&["KHR_memory_scope_semantics"], "#pragma use_vulkan_memory_model", "y[9] = 1;"), 9),
        (
            probe(
                &[],
                "layout(binding = 0) buffer F { float f[]; };",
                "y[0] = uint(modf(1.5, f[y[0] + 10]));",
            ),
            10,
        ),
    ];
    for (program, index) in cases {
        // If a driver's compiler crashes, `--nocapture` shows on which kernel.
        eprintln!("the kernel that strays to {index}");
        assert_eq!(bad_access(run(&gpu, &program, &[0])).index, index);
    }
    if gpu.device().features.i64 {
        let program = probe(&wide, "", "y[0] = uint(uint64_t(y[y[0]]) << 3);");
        assert_eq!(run(&gpu, &program, &[1, 2])?, [16, 2]);
    }

    eprintln!("an empty buffer");
    let mut empty = gpu.alloc(0)?;
    gpu.frame().run(1, Overrun { x: &mut empty })?;
    assert_eq!(bad_access(gpu.wait()).len, 0);

    eprintln!("no arguments");
    let source = "#version 450\nshared uint s[2]; void main() { s[gl_NumWorkGroups.x] = 1; }";
    gpu.frame().run(2, Program::from_glsl("NoArguments", source)?.bind([])?)?;
    assert_eq!(bad_access(gpu.wait()).target, "s");
    Ok(())
}

#[test]
fn a_binding_too_large_for_the_drivers_length_is_checked() -> Result<()> {
    let gpu = support::gpu_with(|builder, quirks| {
        quirks.lengths_fail_from = Some(8);
        builder.check_access(true)
    });
    let mut scene = Scene::new(&gpu)?;
    scene.run(&gpu.frame(), 6, 2)?;
    assert_eq!(scene.seen.item()?, 7);
    scene.run(&gpu.frame(), 3, 6)?;
    assert_eq!(bad_access(gpu.wait()).len, 6);
    Ok(())
}

#[test]
fn the_limit_on_buffers_leaves_room_for_the_report() {
    let limit = |on| {
        support::gpu_with(|builder, _| builder.check_access(on)).device().limits.kernel_buffers
    };
    assert_eq!(limit(true), limit(false) - 1);
}

#[test]
fn an_indirect_grid_that_is_cut_short_is_reported() -> Result<()> {
    let gpu = support::gpu_with(|builder, quirks| {
        quirks.limits = Some(|limits| limits.groups = [7, 5, 4]);
        builder.check_access(true)
    });
    let mut seen = gpu.zeros(4)?;
    let mut run = |groups: [u32; 3]| {
        gpu.frame().run(Grid::indirect(&gpu.upload(&groups)?), Groups { seen: &mut seen })?;
        gpu.wait()
    };
    run([7, 5, 4])?;
    run([70_000, 0, 1])?;
    assert_fails!(
        run([8, 1, 1]),
        BadAccess,
        "kernel Groups has 8 groups along x",
        "only 7",
        "vka_index",
        file!()
    );
    assert_fails!(run([1, 1, 5]), BadAccess, "5 groups along z", "only 4");
    indirect::visits(&gpu, [140, 1, 1], 560)?;
    assert_fails!(indirect::visits(&gpu, [141, 1, 1], 564), BadAccess, "Linear", "only 140");
    Ok(())
}

#[test]
fn a_cooperative_matrix_that_leaves_its_buffer_is_reported_and_not_loaded() -> Result<()> {
    let Some((gpu, shape)) = matrices::open(true) else { return Ok(()) };
    matrices::multiply(&gpu, shape, shape.k)?;
    let access = bad_access(matrices::multiply(&gpu, shape, 2 * shape.k));
    let last = (shape.m - 1) * 2 * shape.k + shape.k - 1;
    assert_eq!(
        (&*access.target, access.index, access.len),
        ("a", last.into(), (shape.m * shape.k).into())
    );
    assert!(bad_access(matrices::multiply(&gpu, shape, 1 << 31)).index > 1 << 31);
    Ok(())
}

#[test]
fn memory_that_nothing_has_written_is_nan() {
    let test = |gpu: &Context| -> Result<()> {
        // Each turn gets the memory that the last one zeroed.
        for _ in 0..2 {
            let (frame, mut buffer) = (gpu.frame(), gpu.alloc::<f32>(100)?);
            let (mut doubles, mut halves) = (frame.alloc::<f64>(9)?, frame.alloc::<f16>(3)?);
            let mut plane = frame.texture(TextureDesc::d2(Format::R32Float, [3, 3]))?;
            assert!(buffer.to_vec()?.iter().all(|it| it.is_nan()));
            assert!(doubles.to_vec()?.iter().all(|it| it.is_nan()));
            assert!(halves.to_vec()?.iter().all(|it| it.is_nan()));
            assert!(plane.to_vec::<f32>()?.iter().all(|it| it.is_nan()));
            frame.fill(&mut buffer, 0.0)?;
            frame.fill(&mut doubles, 0.0)?;
            frame.fill(&mut halves, f16::ZERO)?;
            frame.clear(&mut plane, 0.0f32)?;
        }
        assert_eq!(gpu.zeros::<u8>(3)?.to_vec()?, [0; 3]);
        assert_eq!(gpu.frame().upload(&[1u8, 2, 3])?.to_vec()?, [1, 2, 3]);

        let (outer, mut stale) = (gpu.frame(), gpu.zeros::<f32>(4)?);
        let graph = gpu.record(|frame| {
            // Allocating is not work, so it is allowed while the thread records.
            let _allowed = (gpu.alloc::<u8>(5)?, outer.alloc::<u8>(5)?);
            outer.texture(TextureDesc::d2(Format::R8Unorm, [1, 1]))?;
            let mut temporary = frame.alloc(4)?;
            frame.copy(&temporary, &mut stale)?;
            frame.fill(&mut temporary, 1.0)
        })?;
        graph.replay(3)?;
        assert!(stale.to_vec()?.iter().all(|it| it.is_nan()));
        Ok(())
    };
    on_every_path_with(|builder| builder.check_access(true), |gpu| test(gpu).unwrap());
}

#[test]
fn a_kernel_that_ships_compiled_is_checked() {
    use vkarena_spirv::Module;
    use vkarena_spirv::instrument::{Options, Target, instrument};
    let (mut shared_arrays, options) =
        (0, Options { report_binding: Some(99), ..Options::default() });
    for shader in vkarena::testing::shipped_shaders() {
        let (_, checks) = instrument(&Module::parse(&shader.spirv).unwrap(), options).unwrap();
        assert!(
            checks.iter().any(|it| matches!(it.target, Target::Binding(Some(_), _))),
            "{}",
            shader.name
        );
        shared_arrays += checks
            .iter()
            .filter(|it| matches!(&it.target, Target::Array(names) if !names.is_empty()))
            .count();
    }
    assert!(shared_arrays > 0, "their clamps have lost their names");
}

#[test]
fn a_program_from_spirv_is_checked_and_named_by_the_line_of_its_wrappers_caller() -> Result<()> {
    use vkarena_spirv::spirv::{Decoration, Op, StorageClass};
    // `y[y[0]] = 0`, in a module that has no names and has never been through the build.
    let words = vkarena_spirv::assemble(1, |editor| {
        let (uint, zero, class) = (editor.uint_type(), editor.uint(0), StorageClass::StorageBuffer);
        let array = editor.declare_new(Op::TypeRuntimeArray, &[uint]);
        let block = editor.declare_new(Op::TypeStruct, &[array]);
        let (y, pointer) = (editor.variable(class, block, None), editor.pointer_type(class, uint));
        editor.decorate(array, Decoration::ArrayStride, &[4]);
        editor.decorate(block, Decoration::Block, &[]);
        editor.decorate_member(block, 0, Decoration::Offset, &[0]);
        editor.decorate(y, Decoration::DescriptorSet, &[0]);
        editor.decorate(y, Decoration::Binding, &[3]);
        let first = editor.emit(Op::AccessChain, pointer, &[y, zero, zero]);
        let index = editor.emit_uint(Op::Load, &[first]);
        let element = editor.emit(Op::AccessChain, pointer, &[y, zero, index]);
        editor.statement(Op::Store, &[element, zero]);
    });
    // SAFETY: the module is valid, and uses no addresses.
    let program = unsafe { Program::from_spirv("fused", vkarena::bytemuck::cast_slice(&words)) }?;
    #[track_caller]
    fn library_call(gpu: &Context, program: &Program, index: u32) -> Result<Vec<u32>> {
        let mut y = gpu.upload(&[index, 5])?;
        gpu.frame().run(1, program.bind([Argument::buffer_mut("binding_3", &mut y)])?)?;
        y.to_vec()
    }
    let gpu = checked();
    assert_eq!(library_call(&gpu, &program, 1)?, [1, 0]);
    let (access, line) = (bad_access(library_call(&gpu, &program, 2)), line!());
    assert_eq!((&*access.kernel, &*access.target, access.writes), ("fused", "binding_3", true));
    assert_eq!((access.index, access.len, access.site.line()), (2, 2, line));
    Ok(())
}

#[test]
fn when_it_is_off_nothing_is_allocated_filled_or_held_back_for_it() -> Result<()> {
    // The driver's allocations, the fills, and the barriers that ten more independent runs add.
    let cost = |on| -> Result<[u64; 3]> {
        let gpu = support::gpu_with(|builder, quirks| {
            quirks.no_sync2 = true;
            shim::install(builder, quirks).check_access(on)
        });
        let barriers = |runs| -> Result<u64> {
            let mut buffers = (0..runs).map(|_| gpu.alloc(64)).collect::<Result<Vec<_>>>()?;
            gpu.wait()?;
            let before = shim::calls("vkCmdPipelineBarrier");
            buffers.iter_mut().try_for_each(|x| gpu.frame().run(64, Overrun { x }))?;
            gpu.wait()?;
            Ok(shim::calls("vkCmdPipelineBarrier") - before)
        };
        let (before, (few, many)) = (shim::census().allocations, (barriers(2)?, barriers(12)?));
        let unlisted = shim::census().allocations - before - gpu.memory().driver_allocations;
        Ok([unlisted, gpu.activity().copies, many.saturating_sub(few)])
    };
    let (off, on) = (cost(false)?, cost(true)?);
    assert_eq!([&off[..2], &on[..2]], [[0, 0], [1, 14]]);
    // Each batch ends with a barrier, and more runs may take more batches.
    assert!(off[2] <= 4 && on[2] >= 8, "{off:?} and {on:?}");
    Ok(())
}

#[test]
fn narrow_elements_and_views_that_are_copied_have_their_own_length() -> Result<()> {
    let gpu = checked();
    let mut x = gpu.zeros::<u32>(100)?;
    gpu.frame().run(64, Overrun { x: &mut x.view_mut(1..64)? })?;
    assert_eq!(bad_access(gpu.wait()).len, 63);
    assert_eq!(x.to_vec()?, [&[0][..], &[1; 63], &[0; 36]].concat());

    let declarations = "layout(binding = 1) buffer B { uint8_t bytes[]; };";
    let extensions = ["EXT_shader_explicit_arithmetic_types_int8"];
    let program = probe(&extensions, declarations, "bytes[y[0]] = uint8_t(1);");
    let store = |index: u32| {
        let (mut y, mut bytes) = (gpu.upload(&[index])?, gpu.zeros::<u8>(5)?);
        let arguments =
            [Argument::buffer_mut("y", &mut y), Argument::buffer_mut("bytes", &mut bytes)];
        gpu.frame().run(1, program.bind(arguments)?)?;
        bytes.to_vec()
    };
    if let Some(bytes) = support::if_supported(&gpu, gpu.device().features.i8, store(4)) {
        assert_eq!(bytes, [0, 0, 0, 0, 1]);
        assert_eq!(bad_access(store(5)).len, 5);
    }
    Ok(())
}

#[test]
fn runs_on_many_threads_report_one_whole_access() -> Result<()> {
    let gpu = checked();
    let found: Vec<_> = std::thread::scope(|scope| {
        let work = |len| {
            let gpu = &*gpu;
            move || (0..20).map(|_| overrun(&gpu.frame(), len).and_then(|()| gpu.wait())).collect()
        };
        let threads = [63, 64, 64].map(|len| scope.spawn(work(len)));
        threads.into_iter().flat_map(|it| -> Vec<Result<()>> { it.join().unwrap() }).collect()
    });
    let reports: Vec<_> = found.into_iter().filter(Result::is_err).map(bad_access).collect();
    assert!((1..=20).contains(&reports.len()), "{} reports", reports.len());
    assert!(reports.iter().all(|it| (it.index, it.len, it.invocation) == (63, 63, [63, 0, 0])));
    gpu.wait()
}

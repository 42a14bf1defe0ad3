//! A standalone program that does what `glslc.rs` needs of glslc, using the system's shaderc
//! library. `stand_in.rs` builds it with rustc alone, so it uses no crate. It always applies
//! `glslc::OPTIONS`, and ignores them on its command line.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io::Write;
use std::process::ExitCode;
use std::{env, fs, ptr, slice};

// From shaderc.h and env.h.
const COMPUTE_SHADER: c_int = 2;
const VULKAN: c_int = 0;
const VULKAN_1_2: u32 = 1 << 22 | 2 << 12;
const OPTIMIZE_FOR_PERFORMANCE: c_int = 2;
/// Images, samplers, textures, uniform blocks and buffer blocks.
const RESOURCE_KINDS: std::ops::Range<c_int> = 0..5;

type Handle = *mut c_void;
type Text = *const c_char;
type Resolve = extern "C" fn(Handle, Text, c_int, Text, usize) -> *mut IncludeResult;

#[repr(C)]
struct IncludeResult {
    name: *const u8,
    name_len: usize,
    content: *const u8,
    content_len: usize,
    user_data: Handle,
}

unsafe extern "C" {
    fn shaderc_compiler_initialize() -> Handle;
    fn shaderc_compile_options_initialize() -> Handle;
    fn shaderc_compile_options_set_target_env(options: Handle, target: c_int, version: u32);
    fn shaderc_compile_options_set_auto_bind_uniforms(options: Handle, on: bool);
    fn shaderc_compile_options_set_binding_base(options: Handle, kind: c_int, base: u32);
    fn shaderc_compile_options_set_optimization_level(options: Handle, level: c_int);
    fn shaderc_compile_options_add_macro_definition(
        options: Handle,
        name: Text,
        name_len: usize,
        value: Text,
        value_len: usize,
    );
    fn shaderc_compile_options_set_include_callbacks(
        options: Handle,
        resolve: Resolve,
        release: extern "C" fn(Handle, *mut IncludeResult),
        user_data: Handle,
    );
    fn shaderc_compile_into_spv(
        compiler: Handle,
        source: Text,
        source_len: usize,
        kind: c_int,
        name: Text,
        entry_point: Text,
        options: Handle,
    ) -> Handle;
    fn shaderc_compile_into_preprocessed_text(
        compiler: Handle,
        source: Text,
        source_len: usize,
        kind: c_int,
        name: Text,
        entry_point: Text,
        options: Handle,
    ) -> Handle;
    fn shaderc_result_get_compilation_status(result: Handle) -> c_int;
    fn shaderc_result_get_error_message(result: Handle) -> Text;
    fn shaderc_result_get_length(result: Handle) -> usize;
    fn shaderc_result_get_bytes(result: Handle) -> *const u8;
}

/// An empty name tells shaderc that the content is an error message. The process is short-lived, so
/// nothing is freed.
extern "C" fn resolve(_: Handle, name: Text, _: c_int, _: Text, _: usize) -> *mut IncludeResult {
    // SAFETY: shaderc passes a C string.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned();
    let (name, content) = match fs::read(&name) {
        Ok(content) => (name, content),
        Err(_) => (String::new(), b"Cannot find or open include file.".into()),
    };
    let (name, content) = (name.leak(), content.leak());
    Box::leak(Box::new(IncludeResult {
        name: name.as_ptr(),
        name_len: name.len(),
        content: content.as_ptr(),
        content_len: content.len(),
        user_data: ptr::null_mut(),
    }))
}

extern "C" fn release(_: Handle, _: *mut IncludeResult) {}

fn options(defines: &[String], optimize: bool) -> Handle {
    // SAFETY: `options` is a live object, and shaderc copies the strings.
    unsafe {
        let options = shaderc_compile_options_initialize();
        assert!(!options.is_null());
        shaderc_compile_options_set_target_env(options, VULKAN, VULKAN_1_2);
        shaderc_compile_options_set_auto_bind_uniforms(options, true);
        for kind in RESOURCE_KINDS {
            shaderc_compile_options_set_binding_base(options, kind, 1);
        }
        if optimize {
            shaderc_compile_options_set_optimization_level(options, OPTIMIZE_FOR_PERFORMANCE);
        }
        for (name, value) in defines.iter().filter_map(|it| it.strip_prefix("-D")?.split_once('='))
        {
            let [name, value] = [name, value].map(|it| (it.as_ptr().cast(), it.len()));
            shaderc_compile_options_add_macro_definition(options, name.0, name.1, value.0, value.1);
        }
        shaderc_compile_options_set_include_callbacks(options, resolve, release, ptr::null_mut());
        options
    }
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let arguments: Vec<_> = env::args().collect();
    let [defines @ .., mode, _, output, input] = &arguments[..] else {
        println!("shaderc, from the system\nTarget: SPIR-V");
        return Ok(ExitCode::SUCCESS);
    };
    let (source, name) = (fs::read(input)?, CString::new(&**input)?);
    let options = options(defines, mode == "-O");
    let compile = match &**mode {
        "-E" => shaderc_compile_into_preprocessed_text,
        _ => shaderc_compile_into_spv,
    };
    // SAFETY: every object is checked and never freed, and the lengths are those of the data.
    unsafe {
        let compiler = shaderc_compiler_initialize();
        assert!(!compiler.is_null());
        let (text, name, main) = (source.as_ptr().cast(), name.as_ptr(), c"main".as_ptr());
        let result = compile(compiler, text, source.len(), COMPUTE_SHADER, name, main, options);
        assert!(!result.is_null());
        let messages = CStr::from_ptr(shaderc_result_get_error_message(result));
        std::io::stderr().write_all(messages.to_bytes())?;
        if shaderc_result_get_compilation_status(result) != 0 {
            return Ok(ExitCode::FAILURE);
        }
        let made: &[u8] = match shaderc_result_get_length(result) {
            0 => &[],
            len => slice::from_raw_parts(shaderc_result_get_bytes(result), len),
        };
        fs::write(output, made)?;
    }
    Ok(ExitCode::SUCCESS)
}

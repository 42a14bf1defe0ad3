//! What `denoise` and `warp` share: options, outputs that cannot be lost, and limits on memory.

#[cfg(unix)]
#[path = "../../examples/common/output.rs"]
mod output;

use crate::denoise::{encoded, noisy};
use crate::program::{Folder, assert_has};
use image::ImageFormat;
use std::fs;

/// Each example, with options that make it quick and keep the picture's size.
const QUICK: [(&str, [&str; 2]); 2] =
    [("denoise", ["--iterations=2", "--weight=0.2"]), ("warp", ["--angle=0", "--scale=1"])];

/// A folder with `in.png` in it, and that file's contents.
fn with_picture(side: u32) -> (Folder, Vec<u8>) {
    let (folder, file) = (Folder::new(), encoded(&noisy(side, side), ImageFormat::Png));
    fs::write(folder.path("in.png"), &file).unwrap();
    (folder, file)
}

/// A PNG that claims a size, and holds almost no data.
fn claiming(side: u32) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, side, side);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header().unwrap().write_chunk(png::chunk::IDAT, &[0; 1200]).unwrap();
    file
}

#[test]
fn an_option_may_be_joined_to_its_value() {
    let (folder, _) = with_picture(9);
    for (example, joined) in QUICK {
        let apart: Vec<_> = joined.iter().flat_map(|option| option.split('=')).collect();
        folder.succeeds(example, &[&["in.png", "joined.png"][..], &joined].concat());
        folder.succeeds(example, &[&["in.png", "apart.png"][..], &apart].concat());
        assert_eq!(folder.picture("joined.png"), folder.picture("apart.png"));
    }
}

#[test]
fn an_output_that_cannot_be_written_is_refused_before_the_input_is_read() {
    let (folder, long) = (Folder::new(), "x".repeat(300) + ".png");
    // Permissions would not stop root, and these do.
    let outputs = [&*long, "out.png/"];
    for (example, _) in QUICK {
        for output in &outputs {
            assert_has(&folder.fails(example, &["absent.png", output]), "cannot write");
        }
        assert_has(&folder.fails(example, &["absent.png", "out.png"]), "cannot read");
    }
    assert_eq!(folder.files(), [""; 0]);
}

#[test]
fn with_no_file_both_outputs_are_checked_first() {
    for (example, result) in [("denoise", "sunset-denoised.png"), ("warp", "checks-warped.png")] {
        let folder = Folder::new();
        fs::create_dir(folder.path(result)).unwrap();
        assert_has(&folder.fails(example, &[]), "it is a folder");
        assert_eq!(folder.files(), [result]);
    }
}

/// A limit on the size of files stands in for a disk that is nearly full. Some drivers keep their
/// memory in a file and crash under it, so a child process runs the examples' writer alone.
#[test]
#[cfg(unix)]
fn a_failed_write_leaves_the_old_file_whole() {
    const TARGET: &str = "VKARENA_TEST_OUTPUT";
    if let Some(path) = std::env::var_os(TARGET) {
        let error = output::Output::new(path).unwrap().write(&vec![0; 1 << 20]).unwrap_err();
        return println!("{error}");
    }
    let (folder, file) = with_picture(9);
    let child = std::process::Command::new("sh")
        .args(["-c", "trap '' XFSZ; ulimit -f 64; exec \"$0\" \"$@\""])
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap(), "--nocapture"])
        .env(TARGET, "in.png")
        .current_dir(folder.path("."))
        .output()
        .unwrap();
    assert_has(&String::from_utf8_lossy(&child.stdout), "cannot write \"in.png\"");
    assert!(fs::read(folder.path("in.png")).unwrap() == file);
    assert_eq!(folder.files(), ["in.png"]);
}

#[test]
#[cfg(unix)]
fn a_replaced_file_keeps_its_permissions_and_the_links_to_it() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    for (example, options) in QUICK {
        let (folder, file) = with_picture(9);
        fs::set_permissions(folder.path("in.png"), fs::Permissions::from_mode(0o600)).unwrap();
        symlink("in.png", folder.path("link.png")).unwrap();
        folder.succeeds(example, &[&["in.png", "link.png"][..], &options].concat());
        assert!(folder.path("link.png").is_symlink());
        assert!(fs::read(folder.path("in.png")).unwrap() != file);
        assert_eq!(folder.picture("in.png").width(), 9);
        assert_eq!(folder.path("in.png").metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(folder.files(), ["in.png", "link.png"]);
    }
}

#[test]
#[cfg(unix)]
fn a_pipe_is_written_to_and_not_replaced() {
    use std::os::unix::fs::FileTypeExt;
    let (folder, _) = with_picture(9);
    let pipe = folder.path("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let reader = std::thread::spawn(move || fs::read(pipe).unwrap());
    folder.succeeds("denoise", &["in.png", "pipe", "--iterations=2"]);
    assert!(folder.path("pipe").metadata().unwrap().file_type().is_fifo());
    assert_eq!(image::load_from_memory(&reader.join().unwrap()).unwrap().width(), 9);
}

#[test]
fn a_picture_over_the_stated_limit_is_refused() {
    let folder = Folder::new();
    fs::write(folder.path("in.png"), claiming(30_000)).unwrap();
    for (example, _) in QUICK {
        assert_has(&folder.succeeds(example, &["--help"]), "up to 268 megapixels");
        let line = folder.fails(example, &["in.png"]);
        assert_has(&line, "30000×30000 is over the limit of 268 megapixels");
    }
    let (folder, _) = with_picture(9);
    for scale in ["--scale=2000", "--scale=1e30"] {
        assert_has(&folder.fails("warp", &["in.png", scale]), "268 megapixels; lower --scale");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn running_out_of_memory_gets_one_line() {
    let folder = Folder::new().with_limits("ulimit -v 400000");
    fs::write(folder.path("in.png"), claiming(16_000)).unwrap();
    for (example, _) in QUICK {
        assert_has(&folder.fails(example, &["in.png"]), "out of memory");
    }
    assert_eq!(folder.files(), ["in.png"]);
}

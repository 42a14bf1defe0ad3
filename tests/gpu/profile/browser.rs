//! The page, as a real browser shows it.

use std::process::Command;

use super::files::MARKUP;
use super::leaky;
use crate::program::Folder;
use crate::support::gpu;

/// Opens the folder's `page.html`, and gives what the browser printed.
fn chromium(folder: &Folder, action: &str) -> String {
    let mut command = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    command.args(["--headless", "--disable-gpu", "--no-first-run", "--window-size=1280,1200"]);
    command.args(["--disable-background-networking", "--disable-component-update"]);
    command.args(["--disable-sync", "--disable-quic", action]);
    command.arg(format!("--user-data-dir={}", folder.path("user").display()));
    // Chromium's sandbox does not start as root.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&folder.path("page.html").metadata().unwrap()) == 0 {
        command.arg("--no-sandbox");
    }
    let output = command.arg(folder.path("page.html")).output().expect("this needs Chromium");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs Chromium: run `scripts/test --browser`"]
fn the_page_draws_the_leak_as_a_red_wedge() {
    let (folder, (report, _)) = (Folder::new(), leaky(&gpu()));
    report.save(folder.path("page.html")).unwrap();
    chromium(&folder, &format!("--screenshot={}", folder.path("page.png").display()));
    let picture = folder.picture("page.png").into_rgb8();
    let pixels = |colours: &[[u8; 3]], columns: std::ops::Range<u32>| {
        let is_it = |&(x, _, pixel): &(u32, u32, &image::Rgb<u8>)| {
            columns.contains(&x) && colours.contains(&pixel.0)
        };
        picture.enumerate_pixels().filter(is_it).count()
    };
    let red = [140, 400, 660, 920].map(|left| pixels(&[[0xe5, 0x38, 0x3b]], left..left + 260));
    assert!(red.is_sorted() && red[3] > 2 * red[0] && red[3] > 20_000, "red pixels: {red:?}");
    // The kernel's bar, in the light theme or the dark.
    assert!(pixels(&[[0x3b, 0x72, 0xd9], [0x5b, 0x8d, 0xef]], 0..1280) > 500);
}

#[test]
#[ignore = "needs Chromium: run `scripts/test --browser`"]
fn a_label_holding_markup_stays_text() {
    let (folder, (mut report, line)) = (Folder::new(), leaky(&gpu()));
    let parsed = |report: &vkarena::profile::Report| {
        report.save(folder.path("page.html")).unwrap();
        chromium(&folder, "--dump-dom")
    };
    let plain = parsed(&report);
    vkarena::testing::relabel(&mut report, MARKUP);
    let marked = parsed(&report);

    // How the browser writes out a text node that holds the label.
    let text = MARKUP.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let text = text.replace('\n', "\\n").replace('\x1b', "\\u{1b}");
    assert!(marked.contains(&format!("profile.rs:{line}{text}</text>")), "{marked}");
    assert!(marked.contains(&format!("{}{text}</code>", report.kernels()[0].name)), "{marked}");
    assert_eq!(marked.replace(&text, ""), plain, "the labels changed the document");
}

//! A file to write: checked before the work, and replaced whole or not at all after it.

use anyhow::{Result, anyhow, ensure};
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

pub struct Output {
    /// As the user gave it.
    pub name: PathBuf,
}

impl Output {
    /// Fails if a PNG cannot be written there. It leaves nothing behind.
    pub fn new(name: impl Into<PathBuf>) -> Result<Self> {
        let name = name.into();
        let folder = name.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(".".as_ref());
        ensure!(folder.is_dir(), "cannot write {name:?}: there is no folder {folder:?}");
        ensure!(!name.is_dir(), "cannot write {name:?}: it is a folder");
        let is_png = name.extension().is_none_or(|it| it.eq_ignore_ascii_case("png"));
        ensure!(is_png, "cannot write {name:?}: the result is a PNG, so end its name in .png");
        let output = Self { name };
        output.check_writable().map_err(|error| output.explain(error))?;
        Ok(output)
    }

    /// Writes a new file beside the old one and renames it, so a failure loses nothing. That
    /// matters most when the output is also the input.
    pub fn write(&self, contents: &[u8]) -> Result<()> {
        let written =
            if self.is_stream() { fs::write(&self.name, contents) } else { self.replace(contents) };
        written.map_err(|error| self.explain(error))
    }

    fn explain(&self, error: io::Error) -> anyhow::Error {
        anyhow!("cannot write {:?}: {error}", self.name)
    }

    /// A pipe or a device, such as `/dev/null`, must be written to and not replaced.
    fn is_stream(&self) -> bool {
        fs::metadata(&self.name).is_ok_and(|metadata| !metadata.is_file())
    }

    /// The file that symbolic links lead to, whether or not it exists yet.
    fn target(&self) -> PathBuf {
        let follow = |path: &PathBuf| Some(path.with_file_name("").join(fs::read_link(path).ok()?));
        // Links can form a loop. Opening the last one then fails.
        std::iter::successors(Some(self.name.clone()), follow).take(40).last().unwrap_or_default()
    }

    fn check_writable(&self) -> io::Result<()> {
        if self.is_stream() {
            return Ok(());
        }
        let target = self.target();
        // A rename would replace a read-only file, which its owner does not want.
        let trial = match OpenOptions::new().write(true).open(&target) {
            Ok(_) => create_beside(&target)?.0,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                File::create_new(&target).map(|_| target)?
            }
            Err(error) => return Err(error),
        };
        fs::remove_file(trial)
    }

    fn replace(&self, contents: &[u8]) -> io::Result<()> {
        let target = self.target();
        let (temporary, mut file) = create_beside(&target)?;
        if let Ok(old) = fs::metadata(&target) {
            // Some file systems have no permissions.
            _ = file.set_permissions(old.permissions());
        }
        let written = file.write_all(contents).and_then(|()| file.sync_all());
        drop(file);
        written
            .and_then(|()| fs::rename(&temporary, target))
            .inspect_err(|_| _ = fs::remove_file(&temporary))
    }
}

fn create_beside(target: &Path) -> io::Result<(PathBuf, File)> {
    let path = target.with_file_name(format!(".{:016x}.partial", fastrand::u64(..)));
    File::create_new(&path).map(|file| (path, file))
}

//! Finds the Vulkan loader. It stays loaded for the life of the process, and holds nothing on a GPU.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;

use crate::types::error::{Error, Result};
use crate::types::settings::Settings;

/// How to get Vulkan on this system, for an error message.
pub const INSTALL: &str = if cfg!(target_os = "macos") {
    "Install the Vulkan SDK, or `brew install vulkan-loader molten-vk`."
} else if cfg!(windows) {
    "Install your GPU maker's current driver, which includes Vulkan."
} else {
    "Install the Vulkan loader and your GPU's driver. On Debian and Ubuntu, `apt install \
     libvulkan1 mesa-vulkan-drivers` covers AMD, Intel and the CPU; NVIDIA's comes with its driver."
};

pub fn load(settings: &Settings) -> Result<ash::Entry> {
    static ENTRY: OnceLock<ash::Entry> = OnceLock::new();
    if let Some(get_instance_proc_addr) = settings.quirks.loader {
        // SAFETY: only this repository's tests can set it, to a wrapper of the real loader.
        return Ok(unsafe { ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr }) });
    }
    if let Some(entry) = ENTRY.get() {
        return Ok(entry.clone());
    }
    // SAFETY: this runs the system's Vulkan loader, which is trusted as the C library is.
    let entry = unsafe { ash::Entry::load() }.or_else(|error| {
        let places = cfg!(target_os = "macos").then(|| macos_paths(std::env::var_os("VULKAN_SDK")));
        // SAFETY: as above; these are where the loader's installers put it.
        places.and_then(|paths| unsafe { load_first(paths) }).ok_or_else(|| Error::NoDevice {
            message: format!("the Vulkan loader could not be loaded ({error}). {INSTALL}"),
        })
    })?;
    Ok(ENTRY.get_or_init(|| entry).clone())
}

/// Where Vulkan may be on macOS, best first. dyld searches none of the folders of the SDK, Homebrew
/// or MacPorts. MoltenVK works without a loader, but then without layers, so it comes last.
fn macos_paths(sdk: Option<OsString>) -> Vec<PathBuf> {
    let sdk = sdk.filter(|sdk| !sdk.is_empty()).map(|sdk| PathBuf::from(sdk).join("lib"));
    // A name with no folder is looked for on dyld's own paths.
    let usual = ["/opt/homebrew/lib", "/usr/local/lib", "/opt/local/lib"].map(PathBuf::from);
    let folders: Vec<_> = [PathBuf::new()].into_iter().chain(sdk).chain(usual).collect();
    let in_each_folder = |name| folders.iter().map(move |folder| folder.join(name));
    ["libvulkan.1.dylib", "libMoltenVK.dylib"].into_iter().flat_map(in_each_folder).collect()
}

/// # Safety
/// Each path that is a loadable library must be a Vulkan loader or driver.
unsafe fn load_first(paths: impl IntoIterator<Item = PathBuf>) -> Option<ash::Entry> {
    // SAFETY: the caller's promise.
    paths.into_iter().find_map(|path| unsafe { ash::Entry::load_from(path) }.ok())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;

    /// The file of this machine's own loader.
    fn real_loader() -> PathBuf {
        load(&Settings::from_environment()).unwrap();
        let maps = fs::read_to_string("/proc/self/maps").unwrap();
        let line = maps.lines().find(|line| line.contains("/libvulkan.so")).unwrap();
        line[line.find('/').unwrap()..].into()
    }

    /// Simulates a Mac's disk with a folder, and installs this machine's loader at one place in it.
    #[test]
    fn on_macos_the_loader_is_found_wherever_an_installer_puts_it() {
        let folder = std::env::temp_dir().join(format!("vkarena-macos-{}", std::process::id()));
        let places = [
            "/opt/homebrew/lib/libvulkan.1.dylib",
            "/usr/local/lib/libvulkan.1.dylib",
            "/opt/local/lib/libvulkan.1.dylib",
            "/sdk/macOS/lib/libvulkan.1.dylib",
            "/opt/homebrew/lib/libMoltenVK.dylib",
        ];
        for (round, installed) in places.into_iter().enumerate() {
            // The dynamic linker remembers each path that it has loaded, so none is used twice.
            let disk = folder.join(round.to_string());
            let on_disk = |path: &Path| disk.join(path.strip_prefix("/").unwrap_or(path));
            let paths = macos_paths(Some("/sdk/macOS".into()));
            // SAFETY: the only library in the folder is the real loader.
            let search = || unsafe { load_first(paths.iter().map(|path| on_disk(path))) };
            let file = on_disk(Path::new(installed));
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            // A file that cannot be loaded, such as a library for another processor, is skipped.
            fs::write(disk.join("libvulkan.1.dylib"), "").unwrap();
            assert!(search().is_none());
            std::os::unix::fs::symlink(real_loader(), &file).unwrap();
            // SAFETY: the call takes no handle.
            let version = search().map(|entry| unsafe { entry.try_enumerate_instance_version() });
            assert!(matches!(version, Some(Ok(Some(_)))), "{installed}: {version:?}");
        }
        fs::remove_dir_all(&folder).unwrap();
    }
}

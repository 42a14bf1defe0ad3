//! Decides, for each shipped kernel, whether to use its file, refresh it, or stop the build.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use super::Builder;
use super::cargo::{self, Environment};
use super::job::Job;
use super::run::Run;
use crate::error::{Error, Result, bail};
use crate::generic::Element;
use crate::glsl::Compiled;
use crate::shipped::{self, Origin, Sources, Status, Stored};

/// The environment variable that lists the packages to refresh, separated by commas.
const REFRESH: &str = "VKARENA_REFRESH";

pub(super) struct Shipping<'a> {
    builder: &'a Builder,
    environment: &'a Environment,
    /// Where the compiled kernels are.
    folder: PathBuf,
    downloaded: bool,
    refresh: bool,
    /// Problems that a refresh would fix, but that do not stop the build.
    warnings: Mutex<BTreeSet<String>>,
}

impl<'a> Shipping<'a> {
    /// `None` if the builder's kernels are not shipped.
    pub fn new(builder: &'a Builder, environment: &'a Environment) -> Option<Self> {
        if !builder.shipped {
            return None;
        }
        let folder = builder.folder.join(match &*builder.name {
            "kernels" => "compiled".into(),
            name => format!("compiled-{name}"),
        });
        let package = environment.package_name().replace('-', "_");
        let mut named = environment.text(REFRESH).split(',');
        let named = named.any(|name| !name.is_empty() && name.trim().replace('-', "_") == package);
        let downloaded = environment.is_downloaded();
        let refresh = named && !downloaded;
        Some(Self { builder, environment, folder, downloaded, refresh, warnings: Mutex::default() })
    }

    pub fn load(&self, run: &Run<'_>, job: Job<'_>) -> Result<Compiled> {
        let (shader, path, sources) = (job.shader, self.path(job), self.sources(job));
        let strict = self.builder.strict_includes && !self.downloaded;
        let old = match shipped::open(&path, &sources, &shader.includes.missing)? {
            Status::Fresh(stored) => return Ok(stored.compiled),
            Status::Outdated(stored, reason) if !self.refresh && !strict => {
                self.warn(format!("{reason} since the shipped kernels were compiled"));
                return Ok(stored.compiled);
            }
            Status::Outdated(_, reason) | Status::Stale(_, reason) if !self.refresh => bail!(
                "the shipped kernel of {} is stale: {reason}.\n{}",
                shader.path.display(),
                self.remedy()
            ),
            Status::Outdated(stored, _) => Some(stored),
            Status::Stale(stored, _) => stored,
        };
        let compiler = run.compiler()?.version().to_owned();
        // An edit to a comment, or to code that this variant leaves out, needs no compiling.
        let old = old.filter(|old| old.compiler == compiler).map(|old| old.compiled);
        let compiled = run.compile(job, |text| old.filter(|old| old.preprocessed == text))?;
        let stored = Stored { compiler, sources, compiled };
        shipped::save(&path, &stored)?;
        Ok(stored.compiled)
    }

    /// Handles the stored files of kernels that no longer exist, and prints the warnings.
    pub fn finish(self, jobs: &[Job<'_>]) -> Result<()> {
        let used = jobs.iter().map(|&job| self.path(job)).collect();
        for path in shipped::unused(&self.folder, &used) {
            match self.refresh {
                true => {
                    fs::remove_file(&path).map_err(|error| Error::io("delete", &path, error))?
                }
                false => self.warn(format!("{} belongs to no shader", path.display())),
            }
        }
        let warnings = self.warnings.lock().unwrap_or_else(PoisonError::into_inner);
        // The variable is watched only while a refresh has work to do. Otherwise, refreshing one
        // crate would rebuild every other that ships kernels. A failed script always runs again.
        if !warnings.is_empty() && !self.downloaded {
            cargo::tell("rerun-if-env-changed", REFRESH);
            for warning in warnings.iter() {
                cargo::tell("warning", &format!("{warning}. To refresh: {}", self.command()));
            }
        }
        Ok(())
    }

    fn warn(&self, warning: String) {
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner).insert(warning);
    }

    /// Every release must give a kernel the same file name.
    fn path(&self, job: Job<'_>) -> PathBuf {
        let mut parts = job.shader.plan.path.parts();
        parts.extend(job.element.map(Element::tag));
        self.folder.join(format!("{}.{}", parts.join("."), shipped::EXTENSION))
    }

    fn sources(&self, job: Job<'_>) -> Sources {
        let includes = job.shader.includes.found.iter().map(|found| {
            let path = found.include.path().filter(|_| !found.offered);
            let origin = path.map_or(Origin::Foreign, |path| self.environment.origin(path));
            (&*found.name, origin, &*found.text)
        });
        Sources::new(&job.shader.text, &job.defines(), includes)
    }

    fn remedy(&self) -> String {
        let (package, command) = (self.environment.package_name(), self.command());
        match self.downloaded {
            true => {
                format!("Use another version of {package}, or ask its authors to run: {command}")
            }
            false => format!("To refresh it, run: {command}"),
        }
    }

    fn command(&self) -> String {
        let package = self.environment.package_name();
        self.builder.refresh_command.clone().unwrap_or_else(|| match cfg!(windows) {
            true => format!("$env:{REFRESH}='{package}'; cargo check -p {package}"),
            false => format!("{REFRESH}={package} cargo check -p {package}"),
        })
    }
}

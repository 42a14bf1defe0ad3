//! A command line of the form `[IN [OUT]] [--option VALUE]...`, or with `--option=VALUE`.

use super::output::Output;
use anyhow::{Result, anyhow, bail};
use pico_args::Arguments;
use std::path::PathBuf;
use std::{process::ExitCode, str::FromStr};

/// Runs `program`, and turns its error into one line.
pub fn main(usage: &str, program: fn(Arguments) -> Result<()>) -> ExitCode {
    let mut arguments = Arguments::from_env();
    if arguments.contains(["-h", "--help"]) {
        println!("{usage}");
    } else if let Err(error) = program(arguments) {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

/// Takes the option `name`, if `accept` accepts its value. `wanted` describes such a value.
pub fn option<T: FromStr>(
    arguments: &mut Arguments,
    name: &'static str,
    wanted: &str,
    accept: impl Fn(&T) -> bool,
) -> Result<Option<T>> {
    let text: Option<String> = arguments.opt_value_from_str(name)?;
    let parse = |text: String| {
        let value = text.parse().ok().filter(&accept);
        value.ok_or_else(|| anyhow!("{name} takes {wanted}, not {text:?}"))
    };
    text.map(parse).transpose()
}

/// Takes IN and OUT, and checks that OUT can be written.
/// OUT is by default `NAME-{suffix}.png`, in the current folder.
pub fn files(arguments: Arguments, suffix: &str) -> Result<Option<(PathBuf, Output)>> {
    let paths: Vec<PathBuf> = arguments.finish().into_iter().map(PathBuf::from).collect();
    if let Some(option) = paths.iter().find(|it| it.to_string_lossy().starts_with('-')) {
        bail!("{option:?} is no option here, or is given twice; see --help");
    }
    let (input, output) = match &paths[..] {
        [] => return Ok(None),
        [input] => {
            let mut name = input.file_stem().unwrap_or_default().to_owned();
            name.push(format!("-{suffix}.png"));
            (input.clone(), name.into())
        }
        [input, output] => (input.clone(), output.clone()),
        [_, _, extra, ..] => bail!("{extra:?} is one file too many; see --help"),
    };
    Ok(Some((input, Output::new(output)?)))
}

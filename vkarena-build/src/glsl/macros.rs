//! An approximate preprocessor, used only to measure how large macros expand.

use std::collections::{HashMap, HashSet};

use super::budget::MAX_NESTING;
use super::outline::tokens;
use crate::error::{Result, bail};

/// The most bytes that expansion may process. Bytes that are processed again count again.
const MAX_EXPANSION: usize = 2 << 20;

/// `text` has no comments and no continued lines.
pub(super) fn check_expansion(text: &str) -> Result<()> {
    let (mut macros, mut code) = (Macros::default(), Vec::new());
    for line in text.lines() {
        let directive = line.trim_start().strip_prefix('#').map(str::trim_start);
        match directive.and_then(|directive| directive.strip_prefix("define")) {
            Some(definition) => macros.define(definition.trim_start()),
            None => code.extend(tokens(line).map(String::from)),
        }
    }
    Expansion { macros: &macros, busy: HashSet::new(), spent: 0 }.run(code, 0).map(drop)
}

#[derive(Default)]
struct Macros<'a>(HashMap<&'a str, Vec<Macro<'a>>>);

struct Macro<'a> {
    parameters: Option<Vec<&'a str>>,
    body: Vec<&'a str>,
}

impl<'a> Macros<'a> {
    fn define(&mut self, definition: &'a str) {
        let Some(name) = tokens(definition).next() else { return };
        let rest = definition.strip_prefix(name).unwrap_or_default();
        let (parameters, body) = match rest.strip_prefix('(').and_then(|it| it.split_once(')')) {
            Some((list, body)) => (Some(list.split(',').map(str::trim).collect()), body),
            None => (None, rest),
        };
        self.0.entry(name).or_default().push(Macro { parameters, body: tokens(body).collect() });
    }
}

/// Expands macros within a budget. It ignores `#if`, so it expands every definition of a name.
struct Expansion<'a> {
    macros: &'a Macros<'a>,
    /// A macro is not expanded within itself.
    busy: HashSet<String>,
    spent: usize,
}

/// Marks, with the name after it, where a macro's expansion ends. No token starts with a space.
const END: char = ' ';

impl Expansion<'_> {
    fn run(&mut self, mut input: Vec<String>, depth: usize) -> Result<Vec<String>> {
        if depth > MAX_NESTING {
            bail!("its macro calls nest deeper than {MAX_NESTING}");
        }
        input.reverse();
        let mut output = Vec::new();
        while let Some(token) = self.next(&mut input)? {
            let found = self.macros.0.get(&*token).filter(|_| !self.busy.contains(&token));
            let Some(definitions) = found else {
                output.push(token);
                continue;
            };
            let takes_arguments = definitions.iter().any(|it| it.parameters.is_some());
            let arguments = if takes_arguments { self.arguments(&mut input, depth)? } else { None };
            let mut body = Vec::new();
            for definition in definitions {
                match (&definition.parameters, &arguments) {
                    (Some(_), None) => output.push(token.clone()),
                    _ => {
                        self.substitute(definition, arguments.as_deref().unwrap_or(&[]), &mut body)?
                    }
                }
            }
            input.push(format!("{END}{token}"));
            input.extend(body.into_iter().rev());
            self.busy.insert(token);
        }
        Ok(output)
    }

    fn next(&mut self, input: &mut Vec<String>) -> Result<Option<String>> {
        while let Some(token) = input.pop() {
            self.spend(&token)?;
            match token.strip_prefix(END) {
                Some(name) => _ = self.busy.remove(name),
                None => return Ok(Some(token)),
            }
        }
        Ok(None)
    }

    fn spend(&mut self, token: &str) -> Result<()> {
        self.spent += token.len() + 1;
        if self.spent > MAX_EXPANSION {
            bail!("its macros expand to over {MAX_EXPANSION} bytes");
        }
        Ok(())
    }

    /// Reads a macro's arguments, if a list of them comes next. Returns each both as written and
    /// expanded.
    fn arguments(
        &mut self,
        input: &mut Vec<String>,
        depth: usize,
    ) -> Result<Option<Vec<[Vec<String>; 2]>>> {
        let next = self.next(input)?;
        if next.as_deref() != Some("(") {
            input.extend(next);
            return Ok(None);
        }
        let (mut all, mut current, mut open) = (Vec::new(), Vec::new(), 1);
        while open > 0 {
            let token = self.next(input)?.unwrap_or_else(|| ")".into());
            open += i32::from(token == "(") - i32::from(token == ")");
            if open == 0 || (open == 1 && token == ",") {
                let expanded = self.run(current.clone(), depth + 1)?;
                all.push([std::mem::take(&mut current), expanded]);
            } else {
                current.push(token);
            }
        }
        Ok(Some(all))
    }

    fn substitute(
        &mut self,
        definition: &Macro<'_>,
        arguments: &[[Vec<String>; 2]],
        out: &mut Vec<String>,
    ) -> Result<()> {
        let body = &definition.body;
        for (at, &token) in body.iter().enumerate().filter(|(_, token)| **token != "#") {
            let mut joins = at > 0 && body[at - 1] == "#";
            let as_written = joins || body.get(at + 1) == Some(&"#");
            let place = definition.parameters.iter().flatten().position(|name| *name == token);
            let own = [token.to_owned()];
            let argument = place.and_then(|place| arguments.get(place));
            for part in argument.map_or(&own[..], |forms| &forms[usize::from(!as_written)]) {
                self.spend(part)?;
                match out.last_mut().filter(|_| std::mem::take(&mut joins)) {
                    Some(last) => last.push_str(part),
                    None => out.push(part.clone()),
                }
            }
        }
        Ok(())
    }
}

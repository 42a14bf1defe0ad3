//! CuPy and PyTorch. `cuda_peers.py` runs beside this program and takes one sample when asked,
//! so that its samples interleave with the others.

use crate::job::Sampler;
use crate::row::Row;
use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::{cell::RefCell, env, rc::Rc};

pub const NAMES: [&str; 3] = ["CuPy", "PyTorch", "torch.compile"];

/// The name and the source of each module. They are part of this program, so that it can be copied
/// to another machine alone.
const MODULES: &[[&str; 2]] = &[
    ["cuda_peers", include_str!("../cuda_peers.py")],
    ["op_peers", include_str!("../op_peers.py")],
    ["array_peers", include_str!("../array_peers.py")],
    ["transform_peers", include_str!("../transform_peers.py")],
    ["product_peers", include_str!("../product_peers.py")],
];

const LOAD_AND_SERVE: &str = "
import sys, types
for name, source in zip(sys.argv[1::2], sys.argv[2::2]):
    sys.modules[name] = module = types.ModuleType(name)
    exec(compile(source, name + '.py', 'exec'), module.__dict__)
sys.modules['cuda_peers'].main()
";

#[derive(Clone)]
pub struct Python(Rc<RefCell<Process>>);

struct Process {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Python {
    pub fn start() -> Result<Self> {
        let mut child = Command::new(env::var_os("PYTHON").unwrap_or("python3".into()))
            .args(["-c", LOAD_AND_SERVE])
            .args(MODULES.as_flattened())
            .env("OVERLAP_PASSES", crate::streams::passes().to_string())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start python3")?;
        let answers = BufReader::new(child.stdout.take().context("no pipe")?);
        Ok(Self(Rc::new(RefCell::new(Process { child, answers }))))
    }

    pub fn id(&self) -> u32 {
        self.0.borrow().child.id()
    }

    /// Gives the library's version, if it is installed and runs on `device`.
    pub fn open(&self, peer: &str, device: &str) -> Result<String> {
        let version = self.ask(json!({ "do": "open", "peer": peer, "device": device }))?;
        Ok(version.as_str().context("no version")?.to_owned())
    }

    pub fn sampler(&self, peer: &'static str, row: &Row) -> Result<Option<Sampler>> {
        let Row { id, len, repeat, .. } = row;
        let set_up =
            json!({ "do": "set up", "peer": peer, "row": id, "len": len, "repeat": repeat });
        let Value::String(note) = self.ask(set_up)? else { return Ok(None) };
        let python = self.clone();
        let sample = move |check| {
            let sample = python.ask(json!({ "do": "sample", "peer": peer, "check": check }))?;
            sample.as_f64().context("no figure")
        };
        Ok(Some(Sampler { note, ..Sampler::new(sample) }))
    }

    fn ask(&self, request: Value) -> Result<Value> {
        let Process { child, answers } = &mut *self.0.borrow_mut();
        let pipe = child.stdin.as_mut().context("no pipe")?;
        pipe.write_all(format!("{request}\n").as_bytes()).context("python3 has stopped")?;
        let mut line = String::new();
        answers.read_line(&mut line)?;
        let mut answer: Value = serde_json::from_str(&line).context("python3 has stopped")?;
        if let Some(error) = answer["error"].as_str() {
            bail!("{error}");
        }
        Ok(answer["value"].take())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // This closes its input first, which ends it.
        let _ = self.child.wait();
    }
}

//! A report in Chrome's trace format.

use std::fmt::{self, Display, Formatter};

use super::Report;
use super::text::Json;
use crate::profiler::data::Span;

/// The processes that the trace groups its tracks under.
const DEVICE: u32 = 1;
const HOST: u32 = 2;
const MEMORY: u32 = 3;

pub struct Trace<'a>(pub &'a Report);

/// Nanoseconds as the microseconds that the format takes.
struct Micros(u64);

impl Display for Micros {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

impl Display for Trace<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(report) = self;
        write!(f, r#"{{"displayTimeUnit":"ns","traceEvents":["#)?;
        // Every later event starts with its comma.
        name(f, "\n", "process", (DEVICE, 0), &format!("Device: {}", report.subject.name))?;
        name(f, ",\n", "process", (HOST, 0), "Host")?;
        name(f, ",\n", "process", (MEMORY, 0), "Memory")?;
        for note in report.notes() {
            let note = Json(&note);
            write!(f, ",\n{{\"ph\":\"i\",\"s\":\"g\",\"pid\":{HOST},\"ts\":0,\"name\":{note}}}")?;
        }
        self.spans(f)?;
        self.memory(f)?;
        writeln!(f, "\n]}}")
    }
}

impl Trace<'_> {
    fn spans(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (report, data) = (self.0, &self.0.data);
        let mut labels = vec![""; data.totals.len()];
        report.on_device().chain(report.calls()).for_each(|row| labels[row.row] = &row.label);
        let host = data.host.iter().map(|(call, spans)| (HOST, call.name(), spans));
        let queues = report.queues().iter().zip(data.lanes.values());
        let queues = queues.map(|(queue, lane)| (DEVICE, &*queue.label, &lane.spans));
        // Track numbers start above the process numbers, because viewers treat a track with its
        // process's number as the main thread.
        let mut first_track = MEMORY as usize + 1;
        for (process, title, spans) in host.chain(queues) {
            let mut spans = spans.items().to_vec();
            spans.sort_by_key(|span| span.start);
            // Calls from several threads can overlap, but slices on one track must not, so they get
            // several tracks.
            let mut ends = Vec::new();
            for Span { start, end, row, bytes, behind_barrier } in spans {
                let lane = ends.iter().position(|&busy| busy <= start).unwrap_or(ends.len());
                let track = first_track + lane;
                if lane == ends.len() {
                    name(f, ",\n", "thread", (process, track), title)?;
                    ends.push(0);
                }
                ends[lane] = end;
                let (name, ts, dur) = (Json(labels[row]), Micros(start), Micros(end - start));
                write!(
                    f,
                    ",\n{{\"ph\":\"X\",\"pid\":{process},\"tid\":{track},\"ts\":{ts},\"dur\":{dur},\
                     \"name\":{name},\"args\":{{\"bytes\":{bytes},\"barrier\":{behind_barrier}}}}}"
                )?;
            }
            first_track += ends.len();
        }
        Ok(())
    }

    fn memory(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let samples = self.0.data.lines.samples.items();
        let mut counter = |title: &str, value: &dyn Fn(usize) -> u64| {
            let changes = (0..samples.len()).filter(|&at| at == 0 || value(at) != value(at - 1));
            let end = (self.0.length, value(samples.len() - 1));
            changes.map(|at| (samples[at].time, value(at))).chain([end]).try_for_each(|point| {
                let (name, ts, bytes) = (Json(title), Micros(point.0), point.1);
                write!(
                    f,
                    ",\n{{\"ph\":\"C\",\"pid\":{MEMORY},\"ts\":{ts},\"name\":{name},\
                     \"args\":{{\"bytes\":{bytes}}}}}"
                )
            })
        };
        counter("used", &|at| samples[at].used)?;
        counter("reserved", &|at| samples[at].reserved)?;
        self.0.lines().iter().try_for_each(|line| {
            let title = format!("{} {}", line.label, line.kind.noun());
            counter(&title, &|at| samples[at].bytes(line.index))
        })
    }
}

/// Names a process or a thread.
fn name(
    f: &mut Formatter<'_>,
    lead: &str,
    what: &str,
    (process, track): (u32, usize),
    name: &str,
) -> fmt::Result {
    let name = Json(name);
    write!(
        f,
        "{lead}{{\"ph\":\"M\",\"pid\":{process},\"tid\":{track},\"name\":\"{what}_name\",\
         \"args\":{{\"name\":{name}}}}}"
    )
}

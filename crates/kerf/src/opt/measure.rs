//! `--mlir-timing` and `--mlir-pass-statistics`.

use std::fmt::Write;
use std::time::{Duration, Instant};

use kerf_ir::Module;
use kerf_rewrite::{Hook, PassReport, Statistics, Step};

use crate::tool::Failure;

/// The times and counters of one run, reported in `mlir-opt`'s layout.
pub(super) struct Measurements {
    start: Instant,
    times: Vec<(String, Duration)>,
    statistics: Vec<(String, Statistics)>,
}

impl Measurements {
    pub fn start() -> Self {
        Self { start: Instant::now(), times: Vec::new(), statistics: Vec::new() }
    }

    /// Times work that is not a pass.
    pub fn time<T>(&mut self, name: &str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.times.push((name.to_owned(), start.elapsed()));
        result
    }

    pub fn timing_report(&self) -> String {
        let total = self.start.elapsed();
        let rest = total.saturating_sub(self.times.iter().map(|(_, time)| time).sum());
        let mut text = banner("Execution time report");
        let _ = writeln!(text, "\n  Total Execution Time: {:.4} seconds\n", total.as_secs_f64());
        text.push_str("  ----Wall Time----  ----Name----");
        let rows = self.times.iter().map(|(name, time)| (name.as_str(), *time));
        for (name, time) in rows.chain([("Rest", rest), ("Total", total)]) {
            let share = 100.0 * time.div_duration_f64(total);
            let _ = write!(text, "\n  {:8.4} ({share:5.1}%)  {name}", time.as_secs_f64());
        }
        text
    }

    pub fn statistics_report(&self) -> String {
        let mut text = banner("Pass statistics report");
        for (pass, statistics) in &self.statistics {
            let width = statistics.values().max().map_or(0, |most| most.to_string().len());
            let _ = write!(text, "\n{pass}");
            for (name, count) in statistics {
                let _ = write!(text, "\n  (S) {count:width$} {name}");
            }
        }
        text + "\n"
    }
}

fn banner(title: &str) -> String {
    let rule = format!("==={}===", "-".repeat(73));
    format!("{rule}\n{}... {title} ...\n{rule}", " ".repeat(25))
}

impl Hook<Failure> for Measurements {
    fn after_pass(&mut self, step: &Step, _: &Module, report: &PassReport) -> Result<(), Failure> {
        self.times.push((step.title().to_owned(), report.time));
        self.statistics.push((step.title().to_owned(), report.statistics.clone()));
        Ok(())
    }
}

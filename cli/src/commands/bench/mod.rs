//! `corehum bench`

mod system;
mod workload;

use std::{
    num::NonZero,
    path::{Path, PathBuf},
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use corehum_engine::Session;
use serde::Serialize;

use self::{
    system::System,
    workload::{Stage, Workload},
};
use super::inspect::is_housekeeping;
use crate::{
    args::{SourceArgs, positive},
    model, output,
    progress::Progress,
    table::Table,
    words::{counted, percent, size},
};

/// Without `--iterations`, runs go on for this long, and for at least [`FEWEST_RUNS`].
const DURATION: Duration = Duration::from_secs(2);
const FEWEST_RUNS: usize = 100;
const MOST_RUNS: u64 = 100_000_000;
/// A fixed number, so that more iterations add nothing but whole runs.
const PROFILED_RUNS: usize = 5;

/// Time a plan on this machine, and check it against a latency budget
#[derive(clap::Args)]
pub struct Args {
    /// A plan, or a self-describing safetensors or ONNX model
    plan: PathBuf,
    /// Rotate through this recording's windows [default: seeded noise]
    #[arg(long, value_name = "RECORDING")]
    input: Option<PathBuf>,
    #[command(flatten)]
    source: SourceArgs,
    /// Time the network on these inputs instead: raw little-endian f32 values, one example after another
    #[arg(long, value_name = "FILE", conflicts_with_all = ["input", "stage"])]
    tensors: Option<PathBuf>,
    /// What to time
    #[arg(long, value_enum, default_value = "all")]
    stage: Stage,
    /// How many runs to time [default: two seconds' worth, and at least 100]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=MOST_RUNS))]
    iterations: Option<u64>,
    /// Share the network among up to this many threads, and at most four
    #[arg(long, value_name = "N", default_value = "1")]
    threads: NonZero<usize>,
    /// Fail if the 99th percentile takes longer than this
    #[arg(long, value_name = "SECONDS", default_value = "0.9", value_parser = positive)]
    budget: f64,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Skip the profile, and mark each timed run for the cost model in bench/, under which every run is slow
    #[arg(long, hide = true)]
    marked: bool,
}

#[derive(Serialize)]
struct Report {
    median_ms: f64,
    p99_ms: f64,
    min_ms: f64,
    max_ms: f64,
    isa: &'static str,
    stage: Stage,
    threads: usize,
    iterations: usize,
    /// How many different windows the runs rotated through.
    windows: usize,
    /// From opening the plan to the first result.
    cold_start_ms: f64,
    /// The process's peak resident memory at its first result.
    peak_memory_bytes: Option<usize>,
    budget_ms: f64,
    within_budget: bool,
    system: System,
    profile: Vec<StepTime>,
}

#[derive(Serialize)]
struct StepTime {
    name: String,
    kernel: String,
    median_ms: f64,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let report = self.measure()?;
        let printed = if self.json { output::print_json(&report) } else { output::print(report.to_text()) };
        let Report { p99_ms, budget_ms, .. } = report;
        ensure!(report.within_budget, "the 99th percentile, {p99_ms:.3} ms, is over the budget of {budget_ms} ms");
        printed.map(|()| ExitCode::SUCCESS)
    }

    fn measure(&self) -> Result<Report> {
        let started = Instant::now();
        let plan = model::open(&self.plan)?;
        let mut session = Session::with_threads(&plan, self.threads.get())?;
        let loading = started.elapsed();
        let first = Workload::noise(&plan, Stage::All, 1)?;
        let cold_start = loading + first.time(0, &mut session)?;
        let peak_memory_bytes = system::peak_memory_bytes();

        let workload = match (&self.tensors, &self.input) {
            (Some(path), _) => Workload::tensors(&plan, path).with_context(|| path.display().to_string())?,
            (_, Some(path)) => Workload::recorded(&plan, self.stage, path, &self.source.options().for_plan(&plan))?,
            _ => Workload::noise(&plan, self.stage, 8)?,
        };
        let profile = if self.marked { Vec::new() } else { profile(&workload, &mut session)? };
        let mut times = self.time_runs(&workload, &mut session)?;
        // Read at once, while the clock is still at the speed of the runs.
        let system = System::read(Path::new("/"));
        times.sort_unstable();
        let (p99_ms, budget_ms) = (percentile_ms(&times, 99), 1e3 * self.budget);
        Ok(Report {
            median_ms: percentile_ms(&times, 50),
            p99_ms,
            min_ms: percentile_ms(&times, 0),
            max_ms: percentile_ms(&times, 100),
            isa: plan.isa().name(),
            stage: workload.stage,
            threads: session.threads(),
            iterations: times.len(),
            windows: workload.len(),
            cold_start_ms: percentile_ms(&[cold_start], 100),
            peak_memory_bytes,
            budget_ms,
            within_budget: p99_ms <= budget_ms,
            system,
            profile,
        })
    }

    fn time_runs(&self, workload: &Workload, session: &mut Session) -> Result<Vec<Duration>> {
        let mut times = Vec::with_capacity(self.iterations.unwrap_or_default() as usize);
        let (progress, mut spent, mut shown) = (Progress::start(), Duration::ZERO, Duration::ZERO);
        loop {
            let done = match self.iterations {
                Some(iterations) => times.len() as f64 / iterations as f64,
                None => spent.div_duration_f64(DURATION).min(times.len() as f64 / FEWEST_RUNS as f64),
            };
            if done >= 1.0 {
                return Ok(times);
            }
            // Seldom, since drawing disturbs the caches of the next run.
            if spent - shown > Duration::from_millis(500) {
                progress.show(done, || counted(times.len(), "run"));
                shown = spent;
            }
            self.mark();
            let time = workload.time(times.len(), session)?;
            self.mark();
            spent += time;
            times.push(time);
        }
    }

    /// Makes a system call that an emulator can see, and that nothing else makes.
    fn mark(&self) {
        if self.marked {
            #[cfg(unix)]
            std::hint::black_box(std::os::unix::process::parent_id());
        }
    }
}

/// The median time of each step. This also warms the caches for the timed runs.
fn profile(workload: &Workload, session: &mut Session) -> Result<Vec<StepTime>> {
    let runs = (0..PROFILED_RUNS).map(|run| workload.profile(run, session)).collect::<Result<Vec<_>>>()?;
    let steps = runs[0].iter().enumerate().map(|(index, step)| {
        let mut times: Vec<_> = runs.iter().map(|run| run[index].time).collect();
        times.sort_unstable();
        StepTime {
            name: step.layer.name.clone(),
            kernel: step.layer.kernel.clone(),
            median_ms: percentile_ms(&times, 50),
        }
    });
    Ok(steps.collect())
}

/// The shortest of the `sorted` times that `percent` of them do not exceed.
fn percentile_ms(sorted: &[Duration], percent: usize) -> f64 {
    sorted[(sorted.len() * percent).div_ceil(100).saturating_sub(1)].as_nanos() as f64 / 1e6
}

impl Report {
    fn to_text(&self) -> String {
        let Self { median_ms, p99_ms, max_ms, budget_ms, .. } = self;
        let margin = match self.within_budget {
            true => format!("{:.1} times the 99th percentile", budget_ms / p99_ms),
            false => "EXCEEDED".to_owned(),
        };
        let (runs, windows) = (counted(self.iterations, "run"), counted(self.windows, "window"));
        let mut overview = Table::new(2);
        overview
            .row(["Timed", &format!("{}, {runs} over {windows}", self.stage.description())])
            .row(["Kernels", &format!("{}, {}", self.isa, counted(self.threads, "thread"))])
            .row(["Latency", &format!("p50 {median_ms:.3} ms, p99 {p99_ms:.3} ms, worst {max_ms:.3} ms")])
            .row(["Budget", &format!("{budget_ms} ms, {margin}")])
            .row(["Cold start", &format!("{:.1} ms from opening the plan to the first result", self.cold_start_ms)]);
        let memory = self.peak_memory_bytes.map(|bytes| ("Peak memory", size(bytes)));
        for (heading, text) in memory.into_iter().chain(self.system.describe()) {
            overview.row([heading, &text]);
        }

        let total: f64 = self.profile.iter().map(|step| step.median_ms).sum();
        let mut steps = Table::new(2);
        steps.row(["Step", "Kernel", "ms", "Share"]);
        let (chores, work): (Vec<_>, Vec<_>) = self.profile.iter().partition(|step| is_housekeeping(&step.kernel));
        let chores =
            chores.iter().map(|step| step.median_ms).reduce(|sum, ms| sum + ms).map(|ms| ("bands", "fill, slide", ms));
        for (name, kernel, ms) in work.iter().map(|step| (&*step.name, &*step.kernel, step.median_ms)).chain(chores) {
            steps.row([name, kernel, &format!("{ms:.4}"), &percent((total > 0.0).then(|| ms / total))]);
        }
        format!("{overview}\n{steps}")
    }
}

#[cfg(test)]
mod tests {
    use super::{Duration, percentile_ms};

    #[test]
    fn percentiles_are_by_nearest_rank() {
        let times: Vec<_> = (1..=200).map(Duration::from_millis).collect();
        assert_eq!([0, 50, 99, 100].map(|percent| percentile_ms(&times, percent)), [1.0, 100.0, 198.0, 200.0]);
        assert_eq!(percentile_ms(&times[..3], 99), 3.0);
    }
}

//! Teaching a baseline that more sound is healthy.

use corehum_engine::format::{Program, Screening};
use corehum_engine::{Diagnosis, Plan, Session, Task};
use corehum_recording::Excerpt;

use super::channels::of_channel;
use super::window::{Window, keep_clear, part};
use super::{finish, hum, load, spectrum, warn_of_unclear};
use crate::corpus::{Corpus, Learnt, Observer};
use crate::error::{Error, ensure};

/// Each channel of one window.
type Channels = Vec<Window>;

/// A baseline with more to know.
struct Extended {
    program: Program,
    /// For each channel, how many windows of each recording had no clear hum.
    unclear: Vec<Vec<usize>>,
    /// The most windows that a channel learnt from.
    windows: usize,
}

/// Teaches the baseline `plan` that more recordings are `healthy`: a new season, or the sound behind a false alarm.
///
/// It keeps its channels, its detector, its window and its tolerance, and all that it called normal stays so.
pub fn extend_baseline(plan: &Plan, healthy: &Corpus<'_>, observer: Observer<'_>) -> Result<Learnt<Plan>, Error> {
    require_baseline(plan)?;
    let healthy = healthy.for_plan(plan);
    let measure = |excerpt: &Excerpt, sessions: &mut [Session]| {
        let diagnosis = excerpt.diagnose(&mut sessions[0])?;
        Ok(channels_of(&diagnosis, plan).ok_or(diagnosis.status()))
    };
    let Extended { program, unclear, windows } =
        extend(plan, &healthy.measure(std::slice::from_ref(plan), measure, observer)?)?;
    for (index, counts) in unclear.iter().enumerate() {
        warn_of_unclear(counts, &of_channel(&plan.channel_name(index), plan.channels()), &healthy, observer)?;
    }
    ensure!(windows > 0, "the recordings have no window to learn from");
    let channel = healthy.channel().or(program.channel);
    finish(Program { channel, ..program }, &healthy, windows, observer)
}

/// The baseline `plan` once it knows that `windows` are healthy, as when a person has marked an alarm as normal.
///
/// Each window is as it was diagnosed: at the plan's rate, one channel after another. Those from a faulty sensor are
/// passed over. None of the others is abnormal to the result, and all that `plan` called normal stays so.
pub fn accept_as_normal(plan: &Plan, windows: &[impl AsRef<[f32]>]) -> Result<Plan, Error> {
    require_baseline(plan)?;
    let (working, _) = sort_out(plan, windows)?;
    ensure!(!working.is_empty(), "the sensor was at fault in every window, so there is nothing to learn");
    let extended = extend(plan, &[working])?;
    ensure!(extended.windows > 0, "the hum is gone or drowned in every window, and that is never learnt as normal");
    let mut plan = load(extended.program)?;

    // A run of windows is learnt by what they have in common, so those of a changing sound may need more.
    let (_, abnormal) = sort_out(&plan, windows)?;
    if !abnormal.is_empty() {
        plan = load(extend(&plan, &Vec::from_iter(abnormal.into_iter().map(|window| vec![window])))?.program)?;
        let (_, abnormal) = sort_out(&plan, windows)?;
        ensure!(
            abnormal.is_empty(),
            "{} of {} windows have too faint a hum to be learnt as normal",
            abnormal.len(),
            windows.len()
        );
    }
    Ok(plan)
}

fn require_baseline(plan: &Plan) -> Result<(), Error> {
    ensure!(
        plan.task() == Some(Task::Baseline),
        "only a baseline can be extended; a trained model is calibrated again"
    );
    Ok(())
}

/// `None` if the sensor is at fault.
fn channels_of(diagnosis: &Diagnosis<'_>, plan: &Plan) -> Option<Channels> {
    (!diagnosis.status().is_sensor_fault()).then(|| Window::of_each_channel(diagnosis, plan))
}

/// The `windows` from a working sensor, and those among them that are abnormal.
fn sort_out(plan: &Plan, windows: &[impl AsRef<[f32]>]) -> Result<(Vec<Channels>, Vec<Channels>), Error> {
    let (mut session, mut working, mut abnormal) = (Session::new(plan), Vec::new(), Vec::new());
    for samples in windows {
        let diagnosis = session.diagnose(samples.as_ref())?;
        let Some(channels) = channels_of(&diagnosis, plan) else { continue };
        if diagnosis.label().is_some() && !diagnosis.is_healthy() {
            abnormal.push(channels.clone());
        }
        working.push(channels);
    }
    Ok((working, abnormal))
}

fn extend(plan: &Plan, measured: &[Vec<Channels>]) -> Result<Extended, Error> {
    let mut program = plan.program().clone();
    let (mut baselines, constants) = (program.screening.baselines().to_vec(), &mut program.constants);
    let (mut unclear, mut windows) = (Vec::new(), 0);
    for (channel, baseline) in baselines.iter_mut().enumerate() {
        let mut recordings: Vec<Vec<_>> =
            measured.iter().map(|windows| windows.iter().map(|each| &each[channel]).collect()).collect();
        unclear.push(baseline.hum.as_ref().map(|hum| keep_clear(hum, &mut recordings)).unwrap_or_default());
        if let Some(hum) = &mut baseline.hum {
            *hum = hum::extend(hum, &part(&recordings, |window| &window.readings), constants)?;
        }
        baseline.region =
            spectrum::extend(&baseline.region, &part(&recordings, |window| &window.embedding), constants)?;
        windows = windows.max(recordings.iter().map(Vec::len).sum());
    }
    program.screening = Screening::from_baselines(baselines);
    Ok(Extended { program, unclear, windows })
}

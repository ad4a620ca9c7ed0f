//! The loop that takes each input's frames in turn, obeys commands, and reloads when it is asked to.

mod actions;
mod analysis;
mod observer;
mod reload;
mod reporter;
mod sensor;
mod setup;
mod source;
mod takes;
mod timeline;
mod wiring;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

pub use observer::{Observer, Progress, Window};
use reporter::Reporter;
use sensor::Sensor;
pub use setup::Setup;
use source::Source;
use wiring::Wiring;

use crate::clock::Clock;
use crate::error::ensure;
use crate::input::Kind;
use crate::journal::Place;
use crate::record::{Clear, ClearReason, Event, Run, StopReason, rounded};
use crate::serve::{Ports, Servers};
use crate::status::{Snapshot, Station};
use crate::watchdog::Watchdog;
use crate::{Input, Result};

/// How often the loop turns while nothing comes.
const TICK: Duration = Duration::from_millis(200);
/// How often the servers get the latest readings. They get a change in the alarms at once.
const REFRESH: Duration = Duration::from_millis(500);

/// Watches `inputs`, which are those of [`Setup::inputs`], until all have ended or `stop` is set.
///
/// It ends with [`Error::Lost`](crate::Error::Lost) if an alarm or a clear could be neither passed on nor saved.
pub fn watch(mut setup: Setup, inputs: Vec<Input>, stop: &AtomicBool, observer: &mut impl Observer) -> Result<()> {
    let (mut sensors, wirings) = (sensors_of(&setup)?, Wiring::all(&setup.sensors)?);
    ensure!(inputs.len() == wirings.len(), "the sensors have {} inputs, not {}", wirings.len(), inputs.len());
    let (clock, run) = (clock_of(&setup, &inputs)?, introduce(&setup, &mut sensors, &wirings, &inputs));
    let own_log = clock.is_replay().then(|| setup.settings.step_aside()).flatten();
    let servers = Servers::default();
    let ports = servers.bind(&setup.settings, clock.is_replay())?;
    let place = Place::of(&setup.settings).filter(|_| !clock.is_replay());
    let memory = place.map(|place| place.recall()).unwrap_or_default();
    let start = |(wiring, input): (_, Input)| Source::start(wiring, input.recalling(&memory.channels), &sensors);
    let sources = wirings.into_iter().zip(inputs).map(start).collect::<Result<_>>()?;
    let reporter = Reporter::open(&setup, &run, clock, observer)?;
    if let Some(log) = own_log.as_ref().map(|log| log.display()) {
        reporter.outlets.notices.tell(format!("the log is a live monitor's, so this replay has --log {log} instead"));
    }
    let (started, deadlines) = (Instant::now(), HashMap::new());
    let mut watch = Watch { sources, sensors, reporter, servers, started, refreshed: started, deadlines };
    let outcome = watch.start(run, ports).and_then(|()| watch.follow(stop));
    watch.finish(outcome)
}

struct Watch<'a, O> {
    sources: Vec<Source>,
    sensors: Vec<Sensor>,
    reporter: Reporter<'a, O>,
    servers: Servers,
    started: Instant,
    refreshed: Instant,
    /// When each silence expires at the latest, whatever happens to the time of day.
    deadlines: HashMap<String, Instant>,
}

impl<O: Observer> Watch<'_, O> {
    fn start(&mut self, run: Run, ports: Ports) -> Result<()> {
        self.reporter.start(run)?;
        self.sensors.iter_mut().try_for_each(|sensor| sensor.take_up_alarms(None, &mut self.reporter))?;
        self.settle_in(ports)
    }

    /// The last steps of a start or a reload.
    fn settle_in(&mut self, ports: Ports) -> Result<()> {
        for sensor in &self.sensors {
            if let Some(extension) = sensor.setup.extension.as_deref().filter(|path| path.exists()) {
                let (extension, own) = (extension.display(), sensor.setup.plan_file.display());
                let message = format!("using {extension}, which is {own} with the alarms that were marked normal");
                sensor.send(Event::Notice { message }, &mut self.reporter)?;
            }
        }
        self.end_orphans()?;
        self.reporter.outlets.journal.remember(|memory| {
            let inputs = || self.sources.iter().map(|source| &source.capture.input);
            memory.channels.retain(|name, _| inputs().any(|it| it.name() == name && it.live_channel().is_some()));
            memory.tallies.retain(|key, _| self.sensors.iter().any(|sensor| sensor.key() == key));
        });
        self.servers.start(ports, self.snapshot(), &self.reporter.outlets.notices)
    }

    /// Ends the alarms and warnings of sensors that the settings no longer have.
    fn end_orphans(&mut self) -> Result<()> {
        let (mut orphans, reason) = (self.reporter.outlets.journal.active(), Some(ClearReason::PlanChanged));
        orphans.retain(|record| self.sensors.iter().all(|sensor| sensor.setup.name != record.sensor));
        for record in orphans {
            let seconds = rounded(self.reporter.clock.age(&record, self.reporter.now));
            let end = match record.event {
                Event::Alarm(alarm) => {
                    Event::Clear(Clear { id: alarm.id, condition: alarm.condition, seconds, reason })
                }
                Event::Warning(warning) => Event::WarningEnd { id: warning.id, reason },
                _ => continue,
            };
            self.reporter.send_about(record.sensor, end)?;
        }
        Ok(())
    }

    fn follow(&mut self, stop: &AtomicBool) -> Result<StopReason> {
        let mut watchdog = Watchdog::default();
        while !stop.load(Ordering::Relaxed) {
            watchdog.feed();
            self.expire_silences()?;
            let is_busy = self.advance(stop)?;
            if self.sources.iter().all(|source| source.end.is_some()) {
                let ends = self.sources.iter_mut().filter_map(|source| source.end.take());
                return ends.collect::<Result<()>>().map(|()| StopReason::InputEnded);
            }
            if let Some(setup) = self.reporter.observer.reload() {
                self.reload(setup)?;
            }
            if let Some(command) = self.servers.command() {
                self.obey(command)?;
            }
            self.reporter.relay_notices()?;
            self.refresh();
            if !is_busy {
                thread::park_timeout(TICK);
            }
        }
        Ok(StopReason::Asked)
    }

    /// Gives each source a turn, and returns whether any had something.
    fn advance(&mut self, stop: &AtomicBool) -> Result<bool> {
        let open = self.sources.iter().filter(|source| source.end.is_none());
        let (hindmost, mut is_busy) = (open.map(|source| source.seconds).fold(f64::INFINITY, f64::min), false);
        for index in 0..self.sources.len() {
            let source = &mut self.sources[index];
            // Recordings wait for each other, so that the log stays in order.
            if source.capture.input.is_replay() && source.seconds > hindmost {
                continue;
            }
            let was_open = source.end.is_none();
            is_busy |= source.advance(&mut self.sensors, stop, &mut self.reporter)?;
            let (source, others_go_on) = (&self.sources[index], self.sources.iter().any(|source| source.end.is_none()));
            let why = match &source.end {
                Some(Err(error)) if was_open && others_go_on => error.to_string(),
                Some(Ok(())) if was_open && others_go_on && !self.reporter.clock.is_replay() => {
                    format!("{}: the signal ended", source.capture.input.name())
                }
                _ => continue,
            };
            source.gap(&why, None, &mut self.sensors, &mut self.reporter)?;
        }
        Ok(is_busy)
    }

    fn refresh(&mut self) {
        let is_due = self.reporter.board.take_news() || self.refreshed.elapsed() >= REFRESH;
        if is_due && self.servers.are_on_a_network() {
            self.servers.publish(self.snapshot());
            self.refreshed = Instant::now();
        }
    }

    fn snapshot(&self) -> Snapshot {
        let Reporter { settings, outlets, board, clock, .. } = &self.reporter;
        let station = Station {
            name: settings.name.clone(),
            time: self.reporter.time(),
            uptime_seconds: self.started.elapsed().as_secs(),
            replay: clock.is_replay(),
            evidence: outlets.evidence_folder().filter(|_| settings.web.evidence).map(Into::into),
        };
        let sensors = self.sensors.iter().map(|Sensor { setup, gauges, .. }| gauges.read(&setup.name, &setup.plan));
        board.snapshot(station, sensors.collect())
    }

    /// Sums up every sensor's last seconds, even if the observer has gone.
    fn beat(&mut self) -> Result<()> {
        self.sensors.iter_mut().map(|sensor| sensor.beat(&mut self.reporter)).fold(Ok(()), Result::and)
    }

    fn finish(mut self, outcome: Result<StopReason>) -> Result<()> {
        let (last_beat, windows) = (self.beat(), self.sensors.iter().map(|sensor| sensor.timeline.windows).sum());
        drop(self.servers);
        let active = self.sensors.iter().flat_map(|sensor| sensor.alarms.active()).collect();
        self.reporter.finish(outcome, windows, active).and(last_beat)
    }
}

fn sensors_of(setup: &Setup) -> Result<Vec<Sensor>> {
    setup.sensors.iter().map(|sensor| Sensor::new(sensor, setup.settings.mains)).collect()
}

/// Tells each sensor the name of its input, and describes them all.
fn introduce(setup: &Setup, sensors: &mut [Sensor], wirings: &[Wiring], inputs: &[Input]) -> Run {
    for (wiring, input) in wirings.iter().zip(inputs) {
        wiring.taps.iter().for_each(|tap| sensors[tap.sensor].input = input.name().into());
    }
    setup.run(&Vec::from_iter(sensors.iter().map(|sensor| sensor.input.as_str())))
}

fn clock_of(setup: &Setup, inputs: &[Input]) -> Result<Clock> {
    let mut dates = setup.sensors.iter().filter_map(|sensor| sensor.input.began);
    let (began, replays) = (dates.next(), inputs.iter().filter(|input| input.is_replay()).count());
    ensure!(dates.all(|date| Some(date) == began), "the recordings of one replay must have the same `began`");
    ensure!(
        replays == 0 || replays == inputs.len() || began.is_some(),
        "some inputs are recordings and some are live; one watch takes only one kind"
    );
    let has_pipe = inputs.iter().any(|input| input.kind() == Kind::Pipe);
    Ok(Clock::start(if has_pipe { Kind::Pipe } else { inputs[0].kind() }, began))
}

//! The places that records go to, and the order in which they hear of an alarm.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Receiver;

use crate::evidence::Evidence;
use crate::journal::{Journal, Outlet, Place};
use crate::log::{self, Log, Writer};
use crate::mqtt::{Broker, Parting, Publisher};
use crate::notices::Notices;
use crate::record::{Event, Record, Run, StopReason};
use crate::{Result, Settings};

/// The journal, and all that follows from it. No failure of theirs stops the watch.
pub struct Outlets {
    pub journal: Journal,
    log: Option<Log>,
    publisher: Option<Publisher>,
    evidence: Option<Evidence>,
    paths: Paths,
    is_replay: bool,
    pub notices: Notices,
    untold: Receiver<String>,
}

/// What a monitor holds locked.
#[derive(Default)]
struct Paths {
    log: Option<PathBuf>,
    journal: Option<PathBuf>,
}

/// Outlets whose settings have been checked, and which have not started.
pub struct Prepared {
    writer: Option<Writer>,
    broker: Option<Broker>,
    evidence: Option<Evidence>,
    place: Option<Place>,
    paths: Paths,
}

impl Prepared {
    /// `held` need no check, and would fail it for being locked.
    fn new(settings: &Settings, run: &Run, is_replay: bool, held: &Paths) -> Result<Self> {
        let mut settings = settings.clone();
        settings.log.file = settings.log.file.as_deref().map(log::resolve);
        settings.mqtt.broker.take_if(|_| is_replay && !settings.mqtt.publish_replays);
        let broker = Broker::of(&settings, is_replay)?;
        let mut writer = Writer::of(&settings.log, run);
        writer.as_mut().filter(|_| settings.log.file != held.log).map(Writer::claim).transpose()?;
        // A replay is another signal than the machine's own, so it takes up no alarm and leaves none.
        let place = Place::of(&settings).filter(|_| !is_replay);
        let paths =
            Paths { log: settings.log.file.clone(), journal: place.as_ref().map(|place| place.folder().into()) };
        Ok(Self { writer, broker, evidence: Evidence::open(&settings)?, place, paths })
    }
}

impl Outlets {
    pub fn open(settings: &Settings, run: &Run, is_replay: bool, fingerprint: &str) -> Result<Self> {
        let mut prepared = Prepared::new(settings, run, is_replay, &Paths::default())?;
        let (notices, untold) = Notices::new();
        if settings.mqtt.broker.is_some() && prepared.broker.is_none() {
            notices.tell("this is a replay, so the broker is not told; --mqtt would publish it".into());
        }
        let (journal, paths) = (Journal::open(prepared.place.take(), &notices)?, Paths::default());
        let mut outlets =
            Self { journal, log: None, publisher: None, evidence: None, paths, is_replay, notices, untold };
        outlets.start(prepared, fingerprint)?;
        Ok(outlets)
    }

    /// Checks other settings, while these outlets go on.
    pub fn prepare(&self, settings: &Settings, run: &Run) -> Result<Prepared> {
        let mut prepared = Prepared::new(settings, run, self.is_replay, &self.paths)?;
        let moved = prepared.place.take().filter(|_| prepared.paths.journal != self.paths.journal);
        prepared.place = moved.map(|place| place.vacant(&self.notices)).transpose()?;
        Ok(prepared)
    }

    /// Hands over to other outlets, which get whatever the journal still owed these.
    pub fn replace(&mut self, mut prepared: Prepared, fingerprint: &str) -> Result<()> {
        let brokers = self.publisher.as_ref().zip(prepared.broker.as_ref());
        match brokers.filter(|(publisher, broker)| publisher.broker().is_same_as(broker)) {
            Some((publisher, _)) => publisher.set_fingerprint(fingerprint),
            None => self.part(Parting { reason: StopReason::Asked, expected: true }),
        }
        self.log = None;
        if prepared.paths.journal != self.paths.journal {
            self.journal.move_to(prepared.place.take());
        }
        self.start(prepared, fingerprint)
    }

    fn start(&mut self, prepared: Prepared, fingerprint: &str) -> Result<()> {
        let Self { journal, notices, .. } = self;
        let log = |writer| Log::start(writer, journal.follower(Outlet::Log), notices);
        let publisher =
            |broker| Publisher::start(broker, fingerprint.into(), journal.follower(Outlet::Broker), notices.clone());
        self.log = prepared.writer.map(log).transpose()?;
        if self.publisher.is_none() {
            self.publisher = prepared.broker.map(publisher).transpose()?;
        }
        (self.evidence, self.paths) = (prepared.evidence, prepared.paths);
        Ok(())
    }

    pub fn send(&mut self, record: &Record) {
        let outlets = [self.log.as_ref().map(|_| Outlet::Log), self.publisher.as_ref().map(|_| Outlet::Broker)];
        let serial = record.event.is_journalled().then(|| self.journal.commit(record, outlets.into_iter().flatten()));
        match (&self.publisher, &record.event) {
            (Some(publisher), Event::Heartbeat(_)) => publisher.heartbeat(record),
            (Some(publisher), _) if serial.is_some() => publisher.wake(),
            _ => {}
        }
        if let Some(log) = &mut self.log {
            log.write(record, serial);
        }
    }

    /// Saves a file of the alarm `id`, if evidence is kept and `contents` gives some. Returns its path for the log.
    pub fn keep(
        &mut self,
        id: &str,
        extension: &str,
        contents: impl FnOnce() -> Option<io::Result<Vec<u8>>>,
    ) -> Option<PathBuf> {
        let evidence = self.evidence.as_mut()?;
        let saved = contents()?.and_then(|contents| evidence.save(id, extension, contents));
        saved.map_err(|error| self.notices.tell(format!("the alarm's .{extension} is not saved: {error}"))).ok()
    }

    pub fn set_fingerprint(&self, fingerprint: &str) {
        self.publisher.iter().for_each(|publisher| publisher.set_fingerprint(fingerprint));
    }

    pub fn evidence_folder(&self) -> Option<&Path> {
        self.evidence.as_ref().map(|evidence| evidence.path.as_path())
    }

    /// The next thing that the operator should know about an outlet.
    pub fn notice(&self) -> Option<String> {
        self.untold.try_recv().ok()
    }

    /// Gives every outlet a moment to take what is left, and fails if an alarm or a clear is then kept nowhere.
    pub fn settle(&mut self, parting: Parting) -> Result<()> {
        self.part(parting);
        self.log.iter_mut().for_each(Log::flush);
        self.journal.settle()
    }

    fn part(&mut self, parting: Parting) {
        if let Some(publisher) = self.publisher.take() {
            publisher.close(parting);
        }
    }
}

//! The recordings that something is learnt from, and what plans make of their windows.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::{Duration, Instant};
use std::{io, thread};

use corehum_engine::limits::CHANNELS;
use corehum_engine::screening::Source;
use corehum_engine::{Plan, Session, Status};
use corehum_recording::{Channel, Excerpt, ReadOptions, Recording, Windowing, find_recordings};

use crate::error::{Error, ensure};

/// The longest that a reader works without a word of its progress.
const PATIENCE: Duration = Duration::from_millis(100);
/// Nothing is learnt from fewer windows than this.
pub(crate) const FEWEST_WINDOWS: usize = 5;

/// One recording.
#[derive(Clone, Debug)]
pub enum Signal<'a> {
    /// A file, or `-` for standard input.
    File(PathBuf),
    /// Samples in memory, and their rate in hertz.
    Samples(Source<'a>, f64),
    /// Interleaved samples in memory, their rate in hertz, and the number of their channels.
    Frames(Source<'a>, f64, usize),
}

/// What the user may want to hear of while the recordings are read.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// This share of the reading is done.
    Progress(f64),
    /// Something worth knowing, in a sentence.
    Warning(String),
}

/// Hears of each [`Event`] on the calling thread, and may end the work with [`Error::Interrupted`].
pub type Observer<'a> = &'a mut dyn FnMut(Event) -> ControlFlow<()>;

/// Recordings, and how to read them.
#[derive(Clone, Debug)]
pub struct Corpus<'a> {
    /// The recordings.
    pub signals: Vec<Signal<'a>>,
    /// The channel and rate of files. What is learnt remembers the channel.
    pub options: ReadOptions,
}

/// Something that was learnt.
#[derive(Clone, Debug)]
pub struct Learnt<T> {
    /// The plan or the file.
    pub result: T,
    /// The seconds of signal that it was learnt from.
    pub seconds: f64,
    /// How many recordings those came from.
    pub recordings: usize,
}

/// What a window gave, or the fault of its sensor.
pub(crate) type Measured<T> = Result<Result<T, Status>, corehum_engine::Error>;

/// What one recording's windows gave, without those from a faulty sensor.
pub(crate) struct Reading<T> {
    /// The channels that were read.
    pub channels: Vec<Channel>,
    pub windows: Vec<T>,
    warnings: Vec<String>,
}

enum Message<T> {
    /// The share of one recording that has been read since its last message.
    Advanced(f64),
    Read(usize, Result<Reading<T>, Error>),
}

impl Signal<'_> {
    /// Whether it is a pipe or a device, which can be read only once.
    pub(crate) fn is_stream(&self) -> bool {
        matches!(self, Self::File(path) if path == Path::new("-") || path.exists() && !path.is_file() && !path.is_dir())
    }

    fn open(&self, options: &ReadOptions) -> corehum_recording::Result<Recording> {
        match self {
            Self::File(path) if path == Path::new("-") => Recording::from_reader(io::stdin(), options),
            // Listing a folder says why it has nothing to read.
            Self::File(path) if path.is_dir() => find_recordings(path).and_then(|_| Recording::open(path, options)),
            Self::File(path) => Recording::open(path, options),
            Self::Samples(source, rate) => Recording::from_samples(source.samples.to_vec(), *rate, source.quantisation),
            Self::Frames(Source { samples, quantisation }, rate, channels) => {
                Recording::from_frames(samples.to_vec(), *channels, *rate, *quantisation)
            }
        }
    }
}

impl Corpus<'_> {
    /// The same recordings, read on the channel that `plan` was learnt on unless the user chose another.
    pub(crate) fn for_plan(&self, plan: &Plan) -> Self {
        Self { signals: self.signals.clone(), options: self.options.clone().for_plan(plan) }
    }

    /// The channels that were named, as a plan stores them.
    pub(crate) fn channel(&self) -> Option<String> {
        self.options.channel.as_ref().filter(|channel| **channel != Channel::All).map(Channel::text)
    }

    /// What messages call a recording.
    pub(crate) fn name(&self, index: usize) -> PathBuf {
        match &self.signals[index] {
            Signal::File(path) => path.clone(),
            Signal::Samples(..) | Signal::Frames(..) => format!("recording {}", index + 1).into(),
        }
    }

    /// Opens a recording and hands it to `read`. An error gains the recording's name.
    pub(crate) fn with_recording<T>(
        &self,
        index: usize,
        read: impl FnOnce(Recording) -> corehum_recording::Result<T>,
    ) -> Result<T, Error> {
        let read = self.signals[index].open(&self.options).and_then(read);
        read.map_err(|cause| Error::Recording { name: self.name(index), cause })
    }

    /// What `measure` makes of each window from a working sensor, for each recording. All cores take a share.
    ///
    /// `measure` gets a session for each of `plans`, which take the same windows.
    pub(crate) fn measure<T: Send>(
        &self,
        plans: &[Plan],
        measure: impl Fn(&Excerpt, &mut [Session]) -> Measured<T> + Sync,
        observer: Observer<'_>,
    ) -> Result<Vec<Vec<T>>, Error> {
        let readings = self.read(plans, Some(plans[0].channels()), measure, observer)?;
        Ok(readings.into_iter().map(|reading| reading.windows).collect())
    }

    /// Like [`Self::measure`], for windows of this many `channels`, or else of as many as each recording gives.
    pub(crate) fn read<T: Send>(
        &self,
        plans: &[Plan],
        channels: Option<usize>,
        measure: impl Fn(&Excerpt, &mut [Session]) -> Measured<T> + Sync,
        observer: Observer<'_>,
    ) -> Result<Vec<Reading<T>>, Error> {
        let (windowing, next) = (Windowing::of(&plans[0])?.whole_windows(), AtomicUsize::new(0));
        let work = |sender: SyncSender<Message<T>>| {
            let mut sessions: Vec<_> = plans.iter().map(Session::new).collect();
            let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            indices.take_while(|&index| index < self.signals.len()).try_for_each(|index| {
                let measure = |excerpt: &Excerpt| measure(excerpt, &mut sessions);
                let reading = self.with_recording(index, |recording| {
                    let channels = channels.unwrap_or(recording.info().channels.len());
                    read(recording, &Windowing { channels, ..windowing }, measure, &sender)
                });
                sender.send(Message::Read(index, reading)).ok()
            })
        };
        let mut readings = BTreeMap::new();
        thread::scope(|scope| {
            // Leaving this closure drops the receiver, which stops the readers.
            let (sender, receiver) = sync_channel(16);
            for _ in 0..thread::available_parallelism().map_or(1, NonZero::get).min(self.signals.len()) {
                let sender = sender.clone();
                let reader = thread::Builder::new().spawn_scoped(scope, || work(sender));
                reader.map_err(|cause| Error::new(format_args!("cannot start a thread: {cause}")))?;
            }
            drop(sender);
            let mut done = 0.0;
            receiver.into_iter().try_for_each(|message| {
                match message {
                    Message::Advanced(share) => done += share / self.signals.len() as f64,
                    Message::Read(index, reading) => drop(readings.insert(index, reading?)),
                }
                tell(observer, Event::Progress(done))
            })
        })?;
        for (&index, reading) in &readings {
            let name = self.name(index);
            reading.warnings.iter().try_for_each(|text| warn(observer, format!("{}: {text}", name.display())))?;
        }
        Ok(readings.into_values().collect())
    }
}

fn read<T>(
    recording: Recording,
    windowing: &Windowing,
    mut measure: impl FnMut(&Excerpt) -> Measured<T>,
    sender: &SyncSender<Message<T>>,
) -> corehum_recording::Result<Reading<T>> {
    if windowing.channels as u64 > CHANNELS.most {
        let (count, most) = (windowing.channels, CHANNELS.most);
        return Err(corehum_recording::Error::Channel(format!("it has {count} channels; choose up to {most} of them")));
    }
    let (length, mut excerpts) = (recording.info().length, recording.windows(windowing)?);
    let (mut windows, mut left_out) = (Vec::new(), BTreeMap::<_, usize>::new());
    let (mut told, mut told_at) = (0.0, Instant::now());
    while let Some(excerpt) = excerpts.next() {
        match measure(&excerpt?)? {
            Ok(window) => windows.push(window),
            Err(fault) => *left_out.entry(fault.name()).or_default() += 1,
        }
        if told_at.elapsed() > PATIENCE {
            let share = length.map_or(0.0, |length| (excerpts.samples_read() as f64 / length as f64).min(1.0));
            sender.send(Message::Advanced(share - told)).map_err(|_| io::Error::from(io::ErrorKind::Interrupted))?;
            (told, told_at) = (share, Instant::now());
        }
    }
    // Nobody listens any more if this fails, which the next message shows too.
    let _ = sender.send(Message::Advanced(1.0 - told));
    let left_out =
        left_out.into_iter().map(|(fault, count)| format!("left out {} as {fault}", count_of_windows(count)));
    let warnings = excerpts.recording().notes().iter().cloned().chain(left_out).collect();
    Ok(Reading { channels: excerpts.recording().info().channels.clone(), windows, warnings })
}

/// The windows in all `recordings`, unless they are too few to learn from.
pub(crate) fn count_windows<T>(recordings: &[Vec<T>]) -> Result<usize, Error> {
    let windows = recordings.iter().map(Vec::len).sum();
    ensure!(
        windows >= FEWEST_WINDOWS,
        "only {} can be learnt from; record at least {FEWEST_WINDOWS}",
        count_of_windows(windows)
    );
    Ok(windows)
}

pub(crate) fn count_of_windows(count: usize) -> String {
    format!("{count} window{}", if count == 1 { "" } else { "s" })
}

pub(crate) fn warn(observer: Observer<'_>, text: String) -> Result<(), Error> {
    tell(observer, Event::Warning(text))
}

pub(crate) fn tell(observer: Observer<'_>, event: Event) -> Result<(), Error> {
    observer(event).continue_value().ok_or(Error::Interrupted)
}

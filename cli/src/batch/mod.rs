//! Running a plan over many recordings on all cores, with the results in order.
//!
//! One thread at a time decodes a recording, but any number work on its windows. So one long file uses every core,
//! and so do many short ones.

mod queue;

use std::{num::NonZero, thread};

use anyhow::Result;
use corehum_engine::{Plan, Session};
use corehum_recording::{Excerpt, Excerpts, Info, ReadOptions, Windowing};

use self::queue::Queue;
use crate::{inputs::Input, output, progress::Progress, words::printable};

/// Windows are taken in pieces of about this many samples, so that threads seldom meet.
const PIECE_SAMPLES: usize = 32_000;

/// What to run, and on what.
pub struct Batch<'a> {
    pub plan: &'a Plan,
    pub windowing: Windowing,
    pub inputs: &'a [Input],
    pub options: ReadOptions,
}

/// What becomes of one recording, in this order.
pub enum Event<T> {
    /// The first windows follow. A recording that has none gives only [`Event::Failed`].
    Started(Info),
    /// The results for the next windows.
    Windows(Vec<T>),
    /// The recording was read to its end, and lasted this many seconds.
    Finished(f64),
    /// The recording could not be read, or not to its end. The user has been told why.
    Failed,
}

/// A run of one recording's windows, or their results.
struct Piece<T> {
    info: Option<Info>,
    items: Result<Vec<T>>,
    seconds_read: f64,
    /// In a recording's last piece, its notes or its error.
    end: Option<corehum_recording::Result<Vec<String>>>,
}

impl Batch<'_> {
    /// Calls `work` for every window on some thread, and `consume` on this one, in order. Both get the input's index.
    ///
    /// Notes and unreadable recordings are reported on standard error. Returns how many recordings failed; an error
    /// from either closure ends the whole batch.
    pub fn for_each_window<T: Send>(
        &self,
        work: impl Fn(usize, &Excerpt, &mut Session) -> Result<T> + Sync,
        consume: impl FnMut(usize, Event<T>) -> Result<()>,
    ) -> Result<usize> {
        self.for_each_window_with(|| Ok(Session::new(self.plan)), work, consume)
    }

    /// Like [`Self::for_each_window`], for work that needs more than a session: each busy thread calls `equip` once.
    pub fn for_each_window_with<Tools, T: Send>(
        &self,
        equip: impl Fn() -> Result<Tools> + Sync,
        work: impl Fn(usize, &Excerpt, &mut Tools) -> Result<T> + Sync,
        consume: impl FnMut(usize, Event<T>) -> Result<()>,
    ) -> Result<usize> {
        let threads = thread::available_parallelism().map_or(1, NonZero::get);
        let queue = Queue::new(self.inputs.len(), threads);
        thread::scope(|scope| {
            let _stop = queue.stop_on_drop();
            for started in 0..threads {
                match thread::Builder::new().spawn_scoped(scope, || self.work_through(&queue, &equip, &work)) {
                    Err(error) if started == 0 => return Err(anyhow::anyhow!("cannot start a thread: {error}")),
                    _ => {}
                }
            }
            self.consume_in_order(&queue, consume)
        })
    }

    fn work_through<Tools, T>(
        &self,
        queue: &Queue<Excerpts, Piece<T>>,
        equip: impl Fn() -> Result<Tools>,
        work: impl Fn(usize, &Excerpt, &mut Tools) -> Result<T>,
    ) {
        // A worker returns only once the queue has stopped; if it panics, the others must not wait for it.
        let _stop = queue.stop_on_drop();
        let mut tools = None;
        while let Some((ticket, reader)) = queue.take() {
            let (Piece { info, items, seconds_read, end }, reader) = self.read_piece(ticket.job, reader);
            queue.hand_back(ticket, reader);
            let mut work = |window| {
                let ready = tools.take().map_or_else(&equip, Ok)?;
                work(ticket.job, &window, tools.insert(ready))
            };
            let items = items.and_then(|windows| windows.into_iter().map(&mut work).collect());
            queue.deliver(ticket, Piece { info, items, seconds_read, end });
        }
    }

    /// Reads the next windows of an input, opening it first if need be. Also returns the reader, if more may follow.
    fn read_piece(&self, input: usize, reader: Option<Excerpts>) -> (Piece<Excerpt>, Option<Excerpts>) {
        let open = || self.inputs[input].open(&self.options)?.windows(&self.windowing);
        let mut reader = match reader.map_or_else(open, Ok) {
            Ok(reader) => reader,
            Err(error) => {
                return (Piece { info: None, items: Ok(Vec::new()), seconds_read: 0.0, end: Some(Err(error)) }, None);
            }
        };
        let (mut windows, mut samples, mut end) = (Vec::new(), 0, None);
        while end.is_none() && samples < PIECE_SAMPLES {
            match reader.next() {
                Some(Ok(window)) => {
                    samples += window.source().samples.len().max(self.windowing.window);
                    windows.push(window);
                }
                Some(Err(error)) => end = Some(Err(error)),
                None => end = Some(Ok(reader.recording().notes().to_vec())),
            }
        }
        let info = reader.recording().info().clone();
        let seconds_read = reader.samples_read() as f64 / info.rate;
        let reader = end.is_none().then_some(reader);
        (Piece { info: Some(info), items: Ok(windows), seconds_read, end }, reader)
    }

    fn consume_in_order<T>(
        &self,
        queue: &Queue<Excerpts, Piece<T>>,
        mut consume: impl FnMut(usize, Event<T>) -> Result<()>,
    ) -> Result<usize> {
        let (progress, mut started, mut failures) = (Progress::start(), None, 0);
        while let Some((input, Piece { info, items, seconds_read, end })) = queue.next_in_order() {
            let (name, items) = (self.inputs[input].path.display(), items?);
            let seconds = info.as_ref().and_then(|info| Some(info.length? as f64 / info.rate));
            let share = seconds.map_or(0.0, |seconds| (seconds_read / seconds).min(1.0));
            progress.show((input as f64 + share) / self.inputs.len() as f64, || {
                printable(format_args!("{name} at {seconds_read:.0} s"))
            });
            if let Some(info) = info.filter(|_| !items.is_empty()) {
                if started.replace(input) != Some(input) {
                    consume(input, Event::Started(info))?;
                }
                consume(input, Event::Windows(items))?;
            }
            match end {
                None => {}
                Some(Ok(notes)) => {
                    consume(input, Event::Finished(seconds_read))?;
                    notes.iter().for_each(|note| output::tell(format_args!("warning: {name}: {note}")));
                }
                Some(Err(error)) => {
                    output::tell(format_args!("error: {name}: {error}"));
                    consume(input, Event::Failed)?;
                    failures += 1;
                }
            }
        }
        Ok(failures)
    }
}

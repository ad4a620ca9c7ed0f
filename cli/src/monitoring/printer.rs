//! Printing from a thread of its own, so that a reader who stops, or Ctrl-S, holds up nothing else.

use std::{
    collections::VecDeque,
    io::{self, Write},
    sync::{
        Arc, Condvar, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use indicatif::ProgressBar;

use crate::{output::tell, words::counted};

/// The lines that may wait before those that matter less are left out.
const CAPACITY: usize = 500;
/// The lines that may wait before any is left out.
const EVENT_CAPACITY: usize = 10_000;
/// A reader who takes no line for this long has stopped.
const STOPPED: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(50);

pub enum Line {
    /// For standard output, and the first to be left out.
    Routine(String),
    /// For standard output.
    Event(String),
    /// For standard error.
    Message(String),
    /// The new text of the status line. `None` takes it away.
    Status(Option<String>),
}

/// How long the caller can afford to wait for the reader.
#[derive(Clone, Copy)]
pub enum Patience {
    None,
    WhileReading,
    UntilStopped,
}

pub struct Printer {
    shared: Arc<Shared>,
    stop: Arc<AtomicBool>,
}

struct Shared {
    queue: Mutex<Queue>,
    changed: Condvar,
}

struct Queue {
    lines: VecDeque<Line>,
    /// When the line that is being written was begun.
    writing_since: Option<Instant>,
    left_out: usize,
    failure: Option<io::Error>,
}

impl Shared {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait<'a>(&self, queue: MutexGuard<'a, Queue>, time: Duration) -> MutexGuard<'a, Queue> {
        self.changed.wait_timeout(queue, time).unwrap_or_else(PoisonError::into_inner).0
    }

    fn next(&self) -> Line {
        let mut queue = self.queue();
        queue.writing_since = None;
        self.changed.notify_all();
        loop {
            let left_out = if queue.lines.is_empty() { std::mem::take(&mut queue.left_out) } else { 0 };
            let apology = || Line::Message(format!("left out {} while nobody read", counted(left_out, "line")));
            if let Some(line) = queue.lines.pop_front().or_else(|| (left_out > 0).then(apology)) {
                queue.writing_since = Some(Instant::now());
                return line;
            }
            queue = self.wait(queue, Duration::MAX);
        }
    }

    fn print_for_ever(&self, status: &ProgressBar) {
        let mut has_failed = false;
        loop {
            match self.next() {
                Line::Routine(_) | Line::Event(_) if has_failed => {}
                Line::Routine(text) | Line::Event(text) => {
                    if let Err(error) = status.suspend(|| io::stdout().write_all((text + "\n").as_bytes())) {
                        let message = format!("cannot write to standard output: {error}");
                        (self.queue().failure, has_failed) = (Some(io::Error::new(error.kind(), message)), true);
                    }
                }
                Line::Message(text) => status.suspend(|| tell(text)),
                Line::Status(Some(text)) => status.set_message(text),
                Line::Status(None) => status.finish_and_clear(),
            }
        }
    }
}

impl Printer {
    /// No call waits for a reader who has stopped once `stop` is set.
    pub fn start(status: ProgressBar, stop: Arc<AtomicBool>) -> io::Result<Self> {
        let queue = Mutex::new(Queue { lines: VecDeque::new(), writing_since: None, left_out: 0, failure: None });
        let shared = Arc::new(Shared { queue, changed: Condvar::new() });
        let own = Arc::clone(&shared);
        std::thread::Builder::new().name("console".into()).spawn(move || own.print_for_ever(&status))?;
        Ok(Self { shared, stop })
    }

    pub fn print(&self, line: Line, patience: Patience) {
        let mut queue = self.wait_until(patience, |queue| queue.lines.len() < CAPACITY);
        match line {
            Line::Status(Some(_)) if queue.lines.len() >= CAPACITY => {}
            Line::Routine(_) if queue.lines.len() >= CAPACITY => queue.left_out += 1,
            _ if queue.lines.len() >= EVENT_CAPACITY => queue.left_out += 1,
            line => queue.lines.push_back(line),
        }
        self.shared.changed.notify_all();
    }

    /// Waits for the last line to be written.
    pub fn flush(&self, patience: Patience) {
        drop(self.wait_until(patience, |queue| queue.lines.is_empty() && queue.writing_since.is_none()));
    }

    /// Why standard output takes no more, given once.
    pub fn take_failure(&self) -> Option<io::Error> {
        self.shared.queue().failure.take()
    }

    fn wait_until(&self, patience: Patience, is_done: impl Fn(&Queue) -> bool) -> MutexGuard<'_, Queue> {
        let mut queue = self.shared.queue();
        let mut stopped_at = None;
        while !is_done(&queue) {
            let is_stopping = self.stop.load(Ordering::Relaxed);
            let is_stuck = queue.writing_since.is_some_and(|since| since.elapsed() > STOPPED);
            let gives_up = match patience {
                Patience::None => true,
                _ if is_stopping => is_stuck || stopped_at.get_or_insert_with(Instant::now).elapsed() > STOPPED,
                Patience::WhileReading => is_stuck,
                Patience::UntilStopped => false,
            };
            if gives_up {
                break;
            }
            queue = self.shared.wait(queue, TICK);
        }
        queue
    }
}

//! A line of JSON for each window.

use anyhow::Result;
use corehum_engine::{
    Session,
    screening::{Mains, Meter},
};

use crate::{
    batch::{Batch, Event},
    output,
    window_line::WindowLine,
};

/// Returns how many recordings failed.
pub fn print(batch: &Batch, mains: Option<Mains>) -> Result<usize> {
    batch.for_each_window_with(
        || Ok((Session::new(batch.plan), Meter::new(batch.plan, mains)?)),
        |input, window, (session, meter)| {
            let file = batch.inputs[input].path.to_string_lossy();
            let (diagnosis, indicators) = (window.diagnose(session)?, meter.measure(window.samples())?);
            let line = WindowLine::new(&file, window.start(), batch.plan, &diagnosis, indicators);
            Ok(serde_json::to_string(&line)?)
        },
        |input, event| match event {
            Event::Started(info) => {
                // The lines have no place to say which channel was read, which matters if there was a choice.
                if batch.options.channel.is_none() && !info.is_only_channel {
                    output::tell(format_args!("{}: reading {}", batch.inputs[input].path.display(), info.channel));
                }
                Ok(())
            }
            Event::Windows(lines) => output::print(lines.join("\n") + "\n"),
            Event::Finished(_) | Event::Failed => Ok(()),
        },
    )
}

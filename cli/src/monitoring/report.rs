//! `corehum report`.

use std::{io::Write, ops::Bound, path::PathBuf};

use anyhow::Result;
use corehum_monitor::{Time, log, report::Report};

use super::private;
use crate::{
    output::{self, tell},
    words::{counted, printable, size},
};

/// Turn a monitor's log into one self-contained HTML page
#[derive(clap::Args)]
pub struct Args {
    /// The log. Its older files, LOG.1 and so on, are read too.
    log: PathBuf,
    /// The page
    #[arg(short, long, value_name = "FILE.html")]
    output: PathBuf,
    /// Leave out what came before this date or time, in UTC unless it has an offset
    #[arg(long, value_name = "TIME")]
    since: Option<Time>,
    /// Leave out what came from this date or time on
    #[arg(long, value_name = "TIME")]
    until: Option<Time>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let files = log::files(&self.log)?;
        let since = self.since.map_or(Bound::Unbounded, Bound::Included);
        let report = Report::of(&self.log, (since, self.until.map_or(Bound::Unbounded, Bound::Excluded)))?;
        let inputs = Vec::from_iter(files.iter().map(PathBuf::as_path));
        private::write_file_with(&self.output, &inputs, |file| file.write_all(report.html.as_bytes()))?;

        if report.unread_lines > 0 {
            tell(format_args!("warning: passed over {}", counted(report.unread_lines, "unreadable line")));
        }
        if report.evidence_left_out > 0 {
            let alarms = counted(report.evidence_left_out, "older alarm");
            tell(format_args!(
                "warning: the page has no room for the evidence of {alarms}; choose a period with --since and --until"
            ));
        }
        let (name, size) = (printable(self.output.display()), size(report.html.len()));
        output::print(format!("{name}: {}, {size}\n", counted(report.alarms, "alarm")))
    }
}

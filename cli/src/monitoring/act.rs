//! `corehum acknowledge`, `silence` and `mark-normal`.

use anyhow::{Result, bail};
use corehum_monitor::control::{Reply, Request};
use jiff::{Span, SpanRelativeTo, Unit};

use super::{events, service::ServiceArgs};
use crate::output;

/// Tell a running watch that somebody has seen an alarm, which stays active
#[derive(clap::Args)]
pub struct Acknowledge {
    /// The alarm's id, or its last part [default: every active alarm]
    id: Option<String>,
    #[command(flatten)]
    action: ActionArgs,
}

/// Have a running watch raise no alarm for a while, as during maintenance
#[derive(clap::Args)]
#[command(after_help = "A silence always expires. An alarm whose condition is still there is then raised.")]
pub struct Silence {
    /// How long, such as 45m, 2h or 1d, and at most 7d
    #[arg(required_unless_present = "end", value_name = "TIME", value_parser = seconds)]
    length: Option<f64>,
    /// End the silence now
    #[arg(long, conflicts_with_all = ["length", "note"])]
    end: bool,
    /// Only this sensor [default: all]
    #[arg(long, value_name = "NAME")]
    sensor: Option<String>,
    #[command(flatten)]
    action: ActionArgs,
}

/// Teach a running watch's baseline that the sound behind an alarm is normal
#[derive(clap::Args)]
#[command(after_help = "That sound never raises an alarm again. The extended baseline is kept beside the log, and \
    your own plan is left as it is. A replay keeps nothing.")]
pub struct MarkNormal {
    /// The alarm's id, or its last part
    id: String,
    #[command(flatten)]
    action: ActionArgs,
}

#[derive(clap::Args)]
struct ActionArgs {
    /// Who did it or why, for the log and every outlet
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    #[command(flatten)]
    service: ServiceArgs,
}

impl Acknowledge {
    pub fn run(self) -> Result<()> {
        act(&self.action.service, &Request::Acknowledge { id: self.id, note: self.action.note })
    }
}

impl Silence {
    pub fn run(self) -> Result<()> {
        let Self { length, sensor, action: ActionArgs { note, service }, .. } = self;
        match length {
            Some(seconds) => act(&service, &Request::Silence { seconds, sensor, note }),
            None => act(&service, &Request::EndSilence { sensor }),
        }
    }
}

impl MarkNormal {
    pub fn run(self) -> Result<()> {
        act(&self.action.service, &Request::MarkNormal { id: self.id, note: self.action.note })
    }
}

fn act(service: &ServiceArgs, request: &Request) -> Result<()> {
    let Reply::Done(records) = service.ask(request)? else { bail!("the watch did not say what it has done") };
    output::print(records.iter().filter_map(events::describe).map(|line| line + "\n").collect::<String>())
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    let total = text.parse().and_then(|span: Span| span.total((Unit::Second, SpanRelativeTo::days_are_24_hours())));
    total.map_err(|_| "expected a time with its unit, such as 45m, 2h or 1d")
}

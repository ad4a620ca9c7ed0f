//! The report and the live page, which share their frame, their style and most of their script.
//!
//! Both are fixed text. All that comes from a log or a watch travels as JSON, and the script shows it as text.

use serde::Serialize;

const FRAME: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SHARED: [&str; 4] =
    [include_str!("text.js"), include_str!("charts.js"), include_str!("spectrum.js"), include_str!("cards.js")];

/// The report loads nothing.
const REPORT_POLICY: &str =
    "default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
/// The live page loads only from its own server.
pub const LIVE_POLICY: &str =
    "default-src 'self'; img-src 'self' data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

pub fn report(history: &impl Serialize) -> String {
    // Escaped so that no text can end the block or start a comment.
    let data = serde_json::to_string(history).expect("a history has only string keys").replace('<', "\\u003c");
    let script = concat!(include_str!("trends.js"), include_str!("report.js"));
    assemble(REPORT_POLICY, include_str!("report.html"), script).replacen("/*data*/", &data, 1)
}

pub fn live() -> String {
    assemble(LIVE_POLICY, include_str!("live.html"), include_str!("live.js"))
}

fn assemble(policy: &str, body: &str, script: &str) -> String {
    let parts =
        [("/*policy*/", policy), ("/*style*/", STYLE), ("/*body*/", body), ("/*script*/", &(SHARED.concat() + script))];
    parts.iter().fold(FRAME.to_owned(), |page, (place, part)| page.replacen(place, part, 1))
}

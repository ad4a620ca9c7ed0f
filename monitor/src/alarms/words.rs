//! Saying what was observed.

use corehum_engine::screening::{Finding, Symptom};

use super::signature::size;

/// The most findings of one symptom that are spelt out.
const MOST_NAMED: usize = 5;

pub fn largest_first(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by(|a, b| size(b).total_cmp(&size(a)));
    findings
}

/// Such as `even harmonics moved, a discharge pattern`.
pub fn name_symptoms(findings: &[Finding]) -> String {
    let shown = Symptom::ALL.iter().filter(|&&symptom| findings.iter().any(|finding| finding.symptom == symptom));
    let headings = shown.map(|&symptom| heading(symptom)).collect::<Vec<_>>().join(", ");
    headings.replace("even harmonics moved, odd", "even and odd")
}

/// Such as `even harmonics moved: harmonic 4 (200 Hz) +6.1 dB, harmonic 8 (400 Hz) +5.0 dB`.
///
/// `channels` are the names of the plan's, for findings that are on one of several.
pub fn describe(findings: &[Finding], channels: &[String]) -> Option<String> {
    let place = |finding: &Finding| {
        let name = finding.channel.and_then(|number| channels.get((number as usize).checked_sub(1)?));
        name.map(|name| format!(" on channel {name}")).unwrap_or_default()
    };
    let clause = |&symptom: &Symptom| {
        let own: Vec<_> = findings.iter().filter(|finding| finding.symptom == symptom).collect();
        let (heading, largest) = (heading(symptom), own.first()?);
        if symptom == Symptom::HumGone {
            return Some(format!("{heading} ({:+.0} dB){}", largest.change_db, place(largest)));
        }
        let mut named: Vec<_> = own.iter().take(MOST_NAMED).map(|each| format!("{each}{}", place(each))).collect();
        named.extend((own.len() > MOST_NAMED).then(|| format!("and {} more", own.len() - MOST_NAMED)));
        Some(format!("{heading}: {}", named.join(", ")))
    };
    let clauses: Vec<_> = Symptom::ALL.iter().filter_map(clause).collect();
    (!clauses.is_empty()).then(|| clauses.join("; "))
}

/// The same for other sound that has lasted this long, given what [`describe`] says of its bands.
pub fn describe_background(bands: Option<String>, seconds: f64, is_masked: bool) -> String {
    let time = if seconds < 3_600.0 { format!("{seconds:.0} s") } else { format!("{:.1} h", seconds / 3_600.0) };
    let drowns = if is_masked { ", and drowns the hum" } else { "" };
    let bands = bands.map(|bands| format!("; {bands}")).unwrap_or_default();
    format!("sound that is not locked to the mains has differed for {time}{drowns}{bands}")
}

fn heading(symptom: Symptom) -> &'static str {
    match symptom {
        Symptom::EvenHarmonics => "even harmonics moved",
        Symptom::OddHarmonics => "odd harmonics moved",
        Symptom::Discharge => "a discharge pattern",
        Symptom::HumGone => "the hum has gone",
        _ => "bands moved",
    }
}

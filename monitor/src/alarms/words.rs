//! Saying what was observed.

use corehum_engine::screening::{Finding, Symptom};

use super::signature::size;

/// The most findings of one symptom that are spelt out.
const MOST_NAMED: usize = 5;

pub fn largest_first(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by(|a, b| size(b).total_cmp(&size(a)));
    findings
}

/// Such as `even harmonics moved: harmonic 4 (200 Hz) +6.1 dB, harmonic 8 (400 Hz) +5.0 dB`.
pub fn describe(findings: &[Finding]) -> Option<String> {
    let clause = |&symptom: &Symptom| {
        let own: Vec<_> = findings.iter().filter(|finding| finding.symptom == symptom).collect();
        let heading = match symptom {
            Symptom::EvenHarmonics => "even harmonics moved",
            Symptom::OddHarmonics => "odd harmonics moved",
            Symptom::Discharge => "a discharge pattern",
            Symptom::HumGone => return own.first().map(|gone| format!("the hum has gone ({:+.0} dB)", gone.change_db)),
            _ => "bands moved",
        };
        let mut named: Vec<_> = own.iter().take(MOST_NAMED).map(ToString::to_string).collect();
        named.extend((own.len() > MOST_NAMED).then(|| format!("and {} more", own.len() - MOST_NAMED)));
        (!own.is_empty()).then(|| format!("{heading}: {}", named.join(", ")))
    };
    let clauses: Vec<_> = Symptom::ALL.iter().filter_map(clause).collect();
    (!clauses.is_empty()).then(|| clauses.join("; "))
}

/// The same for other sound that has lasted this long.
pub fn describe_background(findings: &[Finding], seconds: f64, is_masked: bool) -> String {
    let time = if seconds < 3_600.0 { format!("{seconds:.0} s") } else { format!("{:.1} h", seconds / 3_600.0) };
    let drowns = if is_masked { ", and drowns the hum" } else { "" };
    let bands = describe(findings).map(|bands| format!("; {bands}")).unwrap_or_default();
    format!("sound that is not locked to the mains has differed for {time}{drowns}{bands}")
}

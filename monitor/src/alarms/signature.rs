//! Telling one of a baseline's faults from another, though all have the label `abnormal`.

use corehum_engine::screening::{Finding, Symptom};

/// A change this far beyond an alarm's is a fault that has become much worse.
pub const MUCH_WORSE_DB: f32 = 6.0;
/// An alarm keeps up with a fault that grows this slowly, so that a drift raises no second one.
const CREEP_DB_PER_HOUR: f32 = 2.0;

/// The ways in which a fault shows: one mark for each symptom, and for each band of a discharge or a spectrum.
#[derive(Default)]
pub struct Signature(Vec<Mark>);

struct Mark {
    /// The largest of its kind.
    finding: Finding,
    /// How long it has been seen for.
    seconds: f64,
}

impl Signature {
    pub fn of(findings: &[Finding]) -> Self {
        let mut signature = Self::default();
        signature.add(findings, 0.0);
        signature
    }

    /// Takes in the findings of one window.
    pub fn add(&mut self, findings: &[Finding], seconds: f64) {
        for &finding in findings {
            match self.0.iter_mut().find(|mark| are_comparable(&mark.finding, &finding)) {
                Some(mark) if size(&finding) > size(&mark.finding) => mark.finding = finding,
                Some(_) => {}
                None => self.0.push(Mark { finding, seconds: 0.0 }),
            }
        }
        let is_seen = |mark: &&mut Mark| findings.iter().any(|finding| are_comparable(&mark.finding, finding));
        self.0.iter_mut().filter(is_seen).for_each(|mark| mark.seconds += seconds);
    }

    /// Forgets the symptoms of stray windows, which must not stand in for a later fault. Bands wander, so they stay.
    pub fn drop_strays(&mut self, latest: &[Finding]) {
        let longest = self.0.iter().map(|mark| mark.seconds).fold(0.0, f64::max);
        let is_latest = |mark: &Mark| latest.iter().any(|finding| are_comparable(&mark.finding, finding));
        self.0.retain(|mark| {
            4.0 * mark.seconds >= longest || mark.finding.symptom == Symptom::Spectrum || is_latest(mark)
        });
    }

    /// Lets each mark grow towards the findings of one window, no faster than a drift.
    pub fn creep(&mut self, findings: &[Finding], seconds: f64) {
        let step = CREEP_DB_PER_HOUR * (seconds / 3_600.0) as f32;
        for Mark { finding: own, .. } in &mut self.0 {
            if findings.iter().any(|finding| are_comparable(own, finding) && size(finding) > size(own)) {
                own.change_db += step.copysign(own.change_db);
            }
        }
    }

    /// The size of the changes that `finding` can be compared with, if there are any.
    pub fn size_like(&self, finding: &Finding) -> Option<f32> {
        self.0
            .iter()
            .filter(|mark| are_comparable(&mark.finding, finding))
            .map(|mark| size(&mark.finding))
            .reduce(f32::max)
    }

    /// Whether `finding` could be this fault's.
    pub fn has(&self, finding: &Finding) -> bool {
        self.0.iter().any(|mark| are_alike(&mark.finding, finding))
    }

    pub fn has_any(&self, findings: &[Finding]) -> bool {
        findings.iter().any(|finding| self.has(finding))
    }

    pub fn largest(&self) -> Option<&Finding> {
        self.0.iter().map(|mark| &mark.finding).max_by(|a, b| size(a).total_cmp(&size(b)))
    }
}

pub fn size(finding: &Finding) -> f32 {
    finding.change_db.abs()
}

/// A discharge stands out further in one band than in another, and birds may hide its best.
fn are_comparable(a: &Finding, b: &Finding) -> bool {
    are_alike(a, b) && (a.symptom != Symptom::Discharge || a.low_hz == b.low_hz)
}

fn are_alike(a: &Finding, b: &Finding) -> bool {
    let overlap = a.low_hz <= b.high_hz && b.low_hz <= a.high_hz && a.change_db * b.change_db > 0.0;
    a.symptom == b.symptom && (a.symptom != Symptom::Spectrum || overlap)
}

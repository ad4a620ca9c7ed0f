//! One sensor's logged spectra, few enough for a browser.

use serde::Serialize;

use crate::record::Spectrum;
use crate::summary::SPECTRUM_SECONDS;

/// When a series has this many rows, every second one goes.
const MOST_ROWS: usize = 2_000;
/// The most series. Each change of plan may start new ones, and the oldest go.
const MOST_SERIES: usize = 32;
/// A harmonic that stands less far above the noise says nothing.
const HEARD_DB: f32 = 8.0;

#[derive(Default, Serialize)]
pub struct Spectra(Vec<Series>);

/// The spectra of one channel at the same frequencies.
#[derive(Serialize)]
struct Series {
    channel: Option<String>,
    harmonics: bool,
    hz: Vec<f32>,
    rows: Vec<Row>,
    /// How many logged spectra a row stands for, and how many of them have yet to join the last.
    #[serde(skip)]
    thinning: [usize; 2],
}

#[derive(Serialize)]
struct Row {
    /// The time that it stands for.
    span: [f64; 2],
    level_db: Vec<f32>,
    healthy_db: Vec<f32>,
    noise_db: Vec<f32>,
}

impl Spectra {
    pub fn add(&mut self, span: [f64; 2], spectrum: Spectrum) {
        let Spectrum { channel, harmonics, hz, level_db, healthy_db, noise_db } = spectrum;
        let index =
            self.0.iter().position(|series| series.channel == channel && series.hz == hz).unwrap_or_else(|| {
                self.0.drain(..self.0.len().saturating_sub(MOST_SERIES - 1));
                self.0.push(Series { channel, harmonics, hz, rows: Vec::new(), thinning: [1, 0] });
                self.0.len() - 1
            });
        let Series { rows, thinning: [each, left], .. } = &mut self.0[index];
        // A spectrum holds until the next one, unless that is overdue.
        if let Some(last) =
            rows.last_mut().filter(|last| (0.0..1.2 * SPECTRUM_SECONDS).contains(&(span[0] - last.span[1])))
        {
            last.span[1] = span[0];
        }
        // The latest stays apart until another comes, since it is what a page shows as now.
        if *left > 0 && rows.len() > 1 {
            let (latest, before) = (rows.remove(rows.len() - 1), rows.remove(rows.len() - 1));
            rows.push(before.or_worse(latest));
            *left -= 1;
        } else {
            *left = *each - 1;
        }
        if rows.len() == MOST_ROWS {
            let mut all = std::mem::take(rows).into_iter();
            rows.extend(std::iter::from_fn(|| Some(all.next()?.or_worse(all.next()?))));
            *each *= 2;
        }
        rows.push(Row { span, level_db, healthy_db, noise_db });
    }
}

impl Row {
    /// Whichever is further from healthy, so that thinning hides no fault. It stands for both, if they adjoin.
    fn or_worse(self, next: Self) -> Self {
        let span = (next.span[0] - self.span[1] < 1.0).then_some([self.span[0], next.span[1]]);
        let worse = if next.change_db() > self.change_db() { next } else { self };
        Self { span: span.unwrap_or(worse.span), ..worse }
    }

    fn change_db(&self) -> f32 {
        let changes = self.level_db.iter().zip(&self.healthy_db).enumerate().filter_map(|(index, (level, healthy))| {
            let is_heard = self.noise_db.get(index).is_none_or(|noise| level.max(*healthy) > noise + HEARD_DB);
            is_heard.then(|| (level - healthy).abs())
        });
        changes.fold(0.0, f32::max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_year_is_thinned_without_losing_its_one_bad_minute_or_its_last() {
        let mut spectra = Spectra::default();
        for row in 0..52_560 {
            let level_db = vec![if row == 777 { -30.0 } else { -40.0 }];
            let spectrum = Spectrum { hz: vec![100.0], level_db, healthy_db: vec![-40.0], ..Spectrum::default() };
            spectra.add([0.0, 60.0].map(|end| 600.0 * f64::from(row) + end), spectrum);
        }
        let rows = &spectra.0[0].rows;
        assert!(rows.len() <= MOST_ROWS && rows.windows(2).all(|pair| pair[0].span[1] == pair[1].span[0]));
        assert_eq!(rows.iter().filter(|row| row.level_db == [-30.0]).count(), 1);
        assert!(rows.iter().all(|row| row.span[1] - row.span[0] <= 64.0 * 600.0));
        assert_eq!(rows.last().unwrap().span[0], 600.0 * 52_559.0);
    }
}

//! Heartbeats as columns of numbers, few enough for a browser.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;
use serde::ser::{SerializeStruct, Serializer};

use crate::record::Heartbeat;

/// A month keeps every minute. Longer logs have neighbouring heartbeats merged.
const MOST_ROWS: usize = 50_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    /// Seconds that a label was given for.
    Label,
    /// Seconds without a fault, of a model that gives any number of labels at once.
    Healthy,
    /// Seconds that a status held for.
    Status,
    Probability,
    Figure,
}

#[derive(Default)]
pub struct Trends {
    series: Vec<(Kind, String)>,
    columns: HashMap<(Kind, String), usize>,
    rows: Vec<Row>,
}

struct Row {
    span: [f64; 2],
    /// One for each series known so far, and NaN where there was none.
    values: Vec<f32>,
}

impl Trends {
    pub fn add(&mut self, span: [f64; 2], heartbeat: &Heartbeat, healthy_labels: &BTreeSet<String>) {
        let mut values = vec![f32::NAN; self.series.len()];
        let mut set = |kind, name: &str, value: f32| {
            let column = *self.columns.entry((kind, name.to_owned())).or_insert(values.len());
            if column == values.len() {
                self.series.push((kind, name.to_owned()));
                values.push(value);
            }
            values[column] = value;
        };
        let Heartbeat { labels, statuses, probabilities, score, background, novelty, indicators, .. } = heartbeat;
        for (kind, named) in [(Kind::Label, labels), (Kind::Status, statuses), (Kind::Probability, probabilities)] {
            let is_counted = |name| kind == Kind::Label && heartbeat.healthy.is_some() && healthy_labels.contains(name);
            named
                .iter()
                .filter(|(name, _)| !is_counted(*name))
                .for_each(|(name, &value)| set(kind, name, value as f32));
        }
        heartbeat.healthy.into_iter().for_each(|seconds| set(Kind::Healthy, "no fault", seconds as f32));
        let figures = [
            ("score", *score),
            ("background", *background),
            ("novelty", *novelty),
            ("level_db", indicators.map(|found| found.level_db)),
            ("twice_mains_share", indicators.map(|found| found.twice_mains_share)),
            ("odd_even_ratio", indicators.map(|found| found.odd_even_ratio)),
            ("peak_hz", indicators.map(|found| found.peak_hz)),
        ];
        figures
            .into_iter()
            .for_each(|(name, value)| value.into_iter().for_each(|value| set(Kind::Figure, name, value)));
        self.rows.push(Row { span, values });
    }

    /// Puts the rows in order of time, and merges them if they are too many.
    pub fn finish(&mut self) {
        self.rows.sort_by(|a, b| a.span[0].total_cmp(&b.span[0]));
        let together = self.rows.len().div_ceil(MOST_ROWS);
        if together > 1 {
            // A merged row never bridges a time in which the monitor was off.
            let unbroken = self.rows.chunk_by(|a, b| b.span[0] - a.span[1] <= b.span[1] - b.span[0]);
            self.rows = unbroken.flat_map(|rows| rows.chunks(together)).map(|rows| self.merge(rows)).collect();
        }
    }

    fn merge(&self, rows: &[Row]) -> Row {
        let merged = |(column, (kind, _)): (usize, &(Kind, String))| {
            let known = rows.iter().filter_map(|row| row.value(column));
            let (sum, count) = known.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
            if matches!(kind, Kind::Label | Kind::Healthy | Kind::Status) { sum } else { sum / count }
        };
        let end = rows.iter().map(|row| row.span[1]).fold(0.0, f64::max);
        Row { span: [rows[0].span[0], end], values: self.series.iter().enumerate().map(merged).collect() }
    }
}

impl Row {
    fn value(&self, column: usize) -> Option<f32> {
        self.values.get(column).copied().filter(|value| value.is_finite())
    }
}

impl Serialize for Trends {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Series<'a> {
            kind: Kind,
            name: &'a str,
            values: Vec<Option<f32>>,
        }
        let series = self.series.iter().enumerate().map(|(column, (kind, name))| {
            let values = self.rows.iter().map(|row| row.value(column).map(four_digits)).collect();
            Series { kind: *kind, name, values }
        });
        let mut trends = serializer.serialize_struct("Trends", 2)?;
        trends.serialize_field("spans", &self.rows.iter().map(|row| row.span).collect::<Vec<_>>())?;
        trends.serialize_field("series", &series.collect::<Vec<_>>())?;
        trends.end()
    }
}

/// More digits than a chart can show would only make the page larger.
fn four_digits(value: f32) -> f32 {
    let scale = 10f64.powf(3.0 - f64::from(value).abs().log10().floor());
    if value == 0.0 { value } else { ((f64::from(value) * scale).round() / scale) as f32 }
}

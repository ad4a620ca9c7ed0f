//! Judging each channel of a window by its own baseline. The channel that is furthest from healthy decides.

use std::ops::Range;

use corehum_kernels::Isa;

use super::baseline::{Level, MovedBands};
use super::finding::{Finding, Symptom};
use super::hum::{HumGauge, HumVerdict};
use super::region::{Gauge, Nearest};
use crate::error::Error;
use crate::format::{EMBEDDING, FrequencyBand, LINES, Program};
use crate::limits::CHANNELS;

/// The sound between the harmonics of a hum, which is not locked to the mains and never decides a label.
#[derive(Clone, Debug)]
pub struct Background<'a> {
    /// How far it is from all that was learnt. Weather takes it above 1 for a while, and a failed fan for good.
    pub score: f32,
    /// Its bands that have moved.
    pub moved_bands: MovedBands<'a>,
}

/// The verified baseline of each channel.
#[derive(Debug)]
pub(super) struct Baselines(Vec<ChannelBaseline>);

#[derive(Debug)]
struct ChannelBaseline {
    gauge: Gauge,
    embedding: Range<usize>,
    bands: Vec<FrequencyBand>,
    /// With the place of its lines.
    hum: Option<(HumGauge, Range<usize>)>,
}

/// What each channel of a window is nearest to. The search is the slow part of judging, so it is done once.
#[derive(Clone, Copy, Debug)]
pub(super) struct Matches([Match; CHANNELS.most as usize]);

#[derive(Clone, Copy, Debug, Default)]
struct Match {
    centre: u16,
    distance: f32,
    /// The hum's state, if there is a hum.
    state: u16,
    /// NaN if the channel's outputs are not finite.
    score: f32,
}

/// What [`Baselines`] made of one window.
#[derive(Clone, Copy)]
pub(crate) struct BaselineVerdicts<'a> {
    baselines: &'a [ChannelBaseline],
    arena: &'a [f32],
    matches: Matches,
}

/// What one of them made of its channel.
#[derive(Clone, Copy)]
struct ChannelVerdict<'a> {
    /// From 1, if there are several.
    number: Option<u32>,
    bands: &'a [FrequencyBand],
    embedding: &'a [f32],
    nearest: Nearest<'a>,
    hum: Option<HumVerdict<'a>>,
    score: f32,
}

impl Baselines {
    pub fn new(program: &Program, isa: Isa) -> Result<Self, Error> {
        let stored = program.screening.baselines();
        let channels = program.front_end.as_ref().map_or(1, |front_end| front_end.channels);
        Error::require(stored.len() == channels, "baselines and channels differ in number")?;
        let has_hum = stored.iter().any(|baseline| baseline.hum.is_some());
        let mut embeddings = program.place_of_output(EMBEDDING)?;
        let mut lines = if has_hum { program.place_of_output(LINES)? } else { 0..0 };
        let mut baselines = Vec::new();
        for baseline in stored {
            let width = baseline.region.width();
            baseline.verify(width)?;
            let hum = baseline.hum.as_ref().map(|hum| {
                HumGauge::new(hum, &program.constants).map(|gauge| (gauge, split_off(&mut lines, 2 * hum.lines.len())))
            });
            baselines.push(ChannelBaseline {
                gauge: Gauge::new(&baseline.region, &program.constants, width, isa)?,
                embedding: split_off(&mut embeddings, width),
                bands: baseline.bands.clone(),
                hum: hum.transpose()?,
            });
        }
        Error::require(embeddings.start == embeddings.end, "what was learnt for screening does not fit the embedding")?;
        Error::require(lines.start == lines.end, "the lines of the hum do not fit their output")?;
        Ok(Self(baselines))
    }

    pub fn scratch_len(&self) -> usize {
        self.0.iter().map(|baseline| baseline.gauge.scratch_len()).max().unwrap_or(0)
    }

    pub fn search(&self, arena: &[f32], scratch: &mut [f32]) -> Matches {
        let mut matches = Matches(Default::default());
        for (ChannelBaseline { gauge, embedding, hum, .. }, found) in self.0.iter().zip(&mut matches.0) {
            let embedding = &arena[embedding.clone()];
            let readings = hum.as_ref().map_or(&[][..], |(_, lines)| &arena[lines.clone()]);
            let (centre, distance) = gauge.search(embedding, scratch);
            let (state, score) = hum.as_ref().map_or((0, distance), |(gauge, _)| gauge.nearest(readings.as_chunks().0));
            let score = if embedding.iter().chain(readings).all(|value| value.is_finite()) { score } else { f32::NAN };
            // The limits on centres and states keep both indices small.
            *found = Match { centre: centre as u16, distance, state: state as u16, score };
        }
        matches
    }

    pub fn verdicts<'a>(&'a self, arena: &'a [f32], matches: Matches) -> BaselineVerdicts<'a> {
        BaselineVerdicts { baselines: &self.0, arena, matches }
    }
}

/// The first `len` places of `rest`, whose start may then lie past its end.
fn split_off(rest: &mut Range<usize>, len: usize) -> Range<usize> {
    let start = rest.start;
    rest.start += len;
    start..rest.start
}

impl Matches {
    /// The highest score of any channel, or NaN if one has none.
    pub fn score(&self) -> f32 {
        let scores = self.0.iter().map(|found| found.score);
        scores.fold(0.0, |highest, score| if score > highest || score.is_nan() { score } else { highest })
    }
}

impl<'a> BaselineVerdicts<'a> {
    pub fn score(self) -> f32 {
        self.matches.score()
    }

    /// Whether noise keeps a channel from being called normal. A fault that another one shows counts all the same.
    pub fn is_masked(self) -> bool {
        self.score() <= 1.0 && self.channels().any(|channel| channel.hum.is_some_and(|hum| hum.is_masked()))
    }

    pub fn findings(self) -> impl Iterator<Item = Finding> {
        self.channels().flat_map(ChannelVerdict::findings)
    }

    pub fn shows(self, symptom: Symptom) -> bool {
        let mut abnormal = self.channels().filter(|channel| channel.score > 1.0);
        abnormal.any(|channel| channel.hum.map_or(symptom == Symptom::Spectrum, |hum| hum.shows(symptom)))
    }

    pub fn could_show(self, finding: &Finding) -> bool {
        let mut own = self.channels().filter(|channel| finding.channel.is_none() || channel.number == finding.channel);
        own.all(|channel| channel.hum.is_none_or(|hum| hum.could_show(finding)))
    }

    pub fn background(self) -> Option<Background<'a>> {
        let humming = self.channels().filter(|channel| channel.hum.is_some());
        let furthest = humming.max_by(|a, b| a.nearest.distance.total_cmp(&b.nearest.distance))?;
        Some(Background { score: furthest.nearest.distance, moved_bands: furthest.moved_bands() })
    }

    pub fn levels(self) -> impl Iterator<Item = (usize, Level)> {
        self.channels().enumerate().flat_map(|(index, channel)| channel.levels().map(move |level| (index, level)))
    }

    fn channels(self) -> impl Iterator<Item = ChannelVerdict<'a>> {
        let Self { baselines, arena, matches } = self;
        baselines.iter().zip(matches.0).zip(1..).map(move |((baseline, found), number)| ChannelVerdict {
            number: (baselines.len() > 1).then_some(number),
            bands: &baseline.bands,
            embedding: &arena[baseline.embedding.clone()],
            nearest: Nearest { centre: baseline.gauge.centre(found.centre.into()), distance: found.distance },
            hum: baseline.hum.as_ref().map(|(gauge, lines)| {
                gauge.verdict(arena[lines.clone()].as_chunks().0, (found.state.into(), found.score))
            }),
            score: found.score,
        })
    }
}

impl<'a> ChannelVerdict<'a> {
    fn findings(self) -> impl Iterator<Item = Finding> {
        let of_spectrum = if self.hum.is_none() { self.moved_bands() } else { MovedBands::default() };
        let findings = of_spectrum.map(Finding::from).chain(self.hum.into_iter().flat_map(HumVerdict::findings));
        findings.map(move |finding| Finding { channel: self.number, ..finding })
    }

    fn levels(self) -> impl Iterator<Item = Level> {
        let bands = self.bands.iter().zip(self.embedding).zip(self.nearest.centre).filter(move |_| self.hum.is_none());
        let of_bands = bands.map(|((band, &level_db), &healthy_db)| Level {
            hz: band.low_hz.midpoint(band.high_hz),
            level_db,
            healthy_db,
            noise_db: None,
        });
        of_bands.chain(self.hum.into_iter().flat_map(HumVerdict::levels))
    }

    fn moved_bands(self) -> MovedBands<'a> {
        MovedBands::new(self.bands, self.embedding, self.nearest.centre, self.nearest.distance > 1.0)
    }
}

impl std::fmt::Debug for BaselineVerdicts<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_list().entries(&self.matches.0[..self.baselines.len()]).finish()
    }
}

//! Going on with other plans and settings: with all of them, or with none.

use super::observer::Observer;
use super::sensor::Sensor;
use super::source::{Source, needs};
use super::wiring::Wiring;
use super::{Setup, Watch, introduce, sensors_of};
use crate::error::ensure;
use crate::input::Kind;
use crate::outlets::Prepared;
use crate::record::Run;
use crate::serve::Ports;
use crate::{Input, Result};

/// All that a new setup needs, of which only the sources have started.
struct Checked {
    sensors: Vec<Sensor>,
    run: Run,
    outlets: Prepared,
    ports: Ports,
}

impl<O: Observer> Watch<'_, O> {
    pub(super) fn reload(&mut self, mut setup: std::result::Result<Setup, String>) -> Result<()> {
        if let Some(setup) = setup.as_mut().ok().filter(|_| self.reporter.clock.is_replay()) {
            setup.settings.step_aside();
        }
        let checked = setup.and_then(|setup| Ok((self.check(&setup).map_err(|error| error.to_string())?, setup)));
        let (Checked { sensors, run, outlets, ports }, setup) = match checked {
            Ok(checked) => checked,
            Err(why) => return self.reporter.notice(format!("the old plan and settings stay: {why}")),
        };
        self.beat()?;
        self.reporter.reload(&setup, run, outlets)?;
        let mut earlier = std::mem::replace(&mut self.sensors, sensors);
        for sensor in &mut self.sensors {
            let namesake = earlier.extract_if(.., |old| old.setup.name == sensor.setup.name).next();
            sensor.succeed(namesake, self.reporter.now, &mut self.reporter)?;
        }
        self.settle_in(ports)
    }

    /// Does all of a reload that can be refused. The devices come last, since trying one interrupts the signal.
    fn check(&mut self, setup: &Setup) -> Result<Checked> {
        let (mut sensors, wirings) = (sensors_of(setup)?, Wiring::all(&setup.sensors)?);
        let (mut inputs, mut kept, memory) = (Vec::new(), Vec::new(), self.reporter.outlets.journal.memory());
        for wiring in &wirings {
            let old = self.sources.iter().position(|source| source.wiring.reads_like(wiring));
            let input = old.map_or_else(|| wiring.input(), |old| Ok(self.sources[old].capture.input.clone()))?;
            // A device is opened at a rate that suits its plans.
            let suits = |&old: &usize| {
                input.kind() != Kind::Device
                    || self.sources[old].capture.needs.rates() == needs(wiring, &sensors).rates()
            };
            kept.push(old.filter(suits));
            inputs.push(input.recalling(&memory.channels));
        }
        let added = inputs.iter().zip(&kept).filter(|(_, old)| old.is_none()).map(|(input, _)| input);
        let dropped = self.sources.iter().enumerate().filter(|(index, _)| !kept.contains(&Some(*index)));
        let mut changed = added.chain(dropped.map(|(_, source)| &source.capture.input));
        ensure!(
            changed.all(|input| input.kind() == Kind::Device && !self.reporter.clock.is_replay()),
            "only a restart can change a file or a pipe, or the channel that is read of it"
        );
        for ((wiring, input), old) in wirings.iter().zip(&inputs).zip(&kept) {
            let Some(format) = old.and_then(|old| self.sources[old].format) else { continue };
            wiring
                .taps
                .iter()
                .try_for_each(|tap| sensors[tap.sensor].open(format))
                .map_err(|error| input.blame(error))?;
        }
        let run = introduce(setup, &mut sensors, &wirings, &inputs);
        let (outlets, ports) = (
            self.reporter.outlets.prepare(&setup.settings, &run)?,
            self.servers.bind(&setup.settings, self.reporter.clock.is_replay())?,
        );
        self.rewire(wirings, inputs, &kept, &sensors)?;
        Ok(Checked { sensors, run, outlets, ports })
    }

    /// `kept` has the index of the source that goes on for each wiring, if one does.
    fn rewire(
        &mut self,
        wirings: Vec<Wiring>,
        inputs: Vec<Input>,
        kept: &[Option<usize>],
        sensors: &[Sensor],
    ) -> Result<()> {
        let is_dropped = |index: &usize| !kept.contains(&Some(*index));
        let dropped: Vec<_> = (0..self.sources.len()).filter(is_dropped).collect();
        dropped.iter().for_each(|&index| self.sources[index].capture.release());
        let mut started = Vec::new();
        for ((wiring, input), _) in wirings.iter().zip(inputs).zip(kept).filter(|(_, old)| old.is_none()) {
            match Source::start(wiring.clone(), input.must_exist(true), sensors) {
                Ok(source) => started.push(source),
                Err(error) => {
                    started.iter().for_each(|source| source.capture.release());
                    for index in dropped {
                        let Source { wiring, capture, .. } = &self.sources[index];
                        let input = capture.input.clone().must_exist(false);
                        self.sources[index] = Source::start(wiring.clone(), input, &self.sensors)?;
                    }
                    return Err(error);
                }
            }
        }
        for (index, source) in std::mem::take(&mut self.sources).into_iter().enumerate() {
            let place = kept.iter().position(|old| *old == Some(index));
            started.extend(place.map(|place| Source { wiring: wirings[place].clone(), ..source }));
        }
        self.sources = started;
        Ok(())
    }
}

//! A snapshot as Prometheus's metrics. `docs/integration.md` lists them.

use std::sync::atomic::AtomicU64;

use corehum_engine::screening::Indicators;
use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::record::rounded;
use crate::status::{AlarmState, SensorStatus, Snapshot, Verdict};

type Labels = Vec<(&'static str, String)>;
type Figure<T> = fn(&SensorStatus) -> T;

const GAUGES: [(&str, &str, Figure<Option<f32>>); 9] = [
    ("score", "How far the latest window is from healthy; above 1 is abnormal", |sensor| sensor.score),
    ("background_score", "The same for sound that is not locked to the mains", |sensor| sensor.background),
    ("novelty", "How far the latest window is from what a model knows; above 1 is unfamiliar", |sensor| sensor.novelty),
    ("level_db", "The RMS level", |sensor| indicator(sensor, |all| all.level_db)),
    ("twice_mains_ratio", "The share of the energy at twice the mains frequency", |sensor| {
        indicator(sensor, |all| all.twice_mains_share)
    }),
    ("odd_even_ratio", "The energy of odd harmonics over even ones", |sensor| {
        indicator(sensor, |all| all.odd_even_ratio)
    }),
    ("peak_hertz", "The frequency of the highest peak", |sensor| indicator(sensor, |all| all.peak_hz)),
    ("sensor_verdict", "The sensor's verdict, from 1 (healthy) to 7 (fault)", |sensor| {
        Some((sensor.verdict as u8).into())
    }),
    ("longest_delay_seconds", "The longest that a window has waited for its diagnosis", |sensor| {
        Some(sensor.longest_delay_seconds as f32)
    }),
];
const COUNTERS: [(&str, &str, Figure<u64>); 3] = [
    ("windows", "Windows diagnosed", |sensor| sensor.windows),
    ("gaps", "Times that samples were lost", |sensor| sensor.gaps),
    ("alarms_raised", "Alarms raised", |sensor| sensor.alarms_raised),
];

pub fn encode(snapshot: &Snapshot) -> String {
    let machine = snapshot.station.name.clone().map(|name| ("machine".into(), name.into()));
    let mut metrics = Metrics(Registry::with_prefix_and_labels("corehum", machine.into_iter()));
    let sensors = || snapshot.sensors.iter().map(|sensor| (labels(sensor, []), sensor));

    let verdicts =
        Verdict::ALL.map(|each| (vec![("verdict", each.name().into())], f64::from(each == snapshot.verdict)));
    metrics.gauge("verdict", "1 for the machine's verdict, and 0 for the others", verdicts);
    let heartbeat: Counter = Counter::default();
    heartbeat.inc_by(snapshot.station.uptime_seconds);
    metrics.0.register("heartbeat", "Seconds for which the loop that diagnoses has turned", heartbeat);

    let mut alarms = Vec::new();
    for sensor in &snapshot.sensors {
        for kind in [Verdict::Fault, Verdict::Sensor, Verdict::Unfamiliar] {
            for state in [AlarmState::New, AlarmState::Acknowledged, AlarmState::Silenced] {
                let own = snapshot.alarms_of(sensor).filter(|status| Verdict::from(&status.alarm.condition) == kind);
                let count = own.filter(|status| status.state == state).count();
                alarms.push((labels(sensor, [("kind", kind.name()), ("state", state.name())]), count as f64));
            }
        }
    }
    metrics.gauge("alarms", "Active alarms", alarms);
    let observed = snapshot.sensors.iter().flat_map(|sensor| {
        snapshot.alarms_of(sensor).map(|status| (labels(sensor, [("observed", &status.title)]), 1.0))
    });
    metrics.gauge("alarm_info", "1 for what each active alarm observed", observed);
    let warnings = sensors().map(|(labels, sensor)| (labels, snapshot.warnings_of(sensor) as f64));
    metrics.gauge("warnings", "Active warnings of a slow drift", warnings);
    let silences = sensors().map(|(labels, sensor)| (labels, snapshot.silence_of(sensor)));
    metrics.gauge("silence_remaining_seconds", "How long the sensor stays silenced for", silences);
    let statuses =
        sensors().filter_map(|(_, sensor)| Some((labels(sensor, [("status", sensor.status.as_deref()?)]), 1.0)));
    metrics.gauge("window_status", "1 for the status of the latest window", statuses);

    for (name, help, figure) in GAUGES {
        let known = sensors().filter_map(|(labels, sensor)| Some((labels, rounded(figure(sensor)?.into()))));
        metrics.gauge(name, help, known);
    }
    for (name, help, count) in COUNTERS {
        let family = Family::<Labels, Counter>::default();
        sensors().for_each(|(labels, sensor)| _ = family.get_or_create(&labels).inc_by(count(sensor)));
        metrics.0.register(name, help, family);
    }
    let mut text = String::new();
    prometheus_text::encode(&mut text, &metrics.0).expect("a string takes any text");
    text
}

struct Metrics(Registry);

impl Metrics {
    fn gauge(&mut self, name: &str, help: &str, samples: impl IntoIterator<Item = (Labels, f64)>) {
        let family = Family::<Labels, Gauge<f64, AtomicU64>>::default();
        samples.into_iter().for_each(|(labels, value)| _ = family.get_or_create(&labels).set(value));
        self.0.register(name, help, family);
    }
}

/// To Prometheus, the empty name of an only sensor is the same as no label.
fn labels<const N: usize>(sensor: &SensorStatus, others: [(&'static str, &str); N]) -> Labels {
    let all = [("sensor", sensor.name.as_deref().unwrap_or_default())].into_iter().chain(others);
    all.map(|(name, value)| (name, value.to_owned())).collect()
}

fn indicator(sensor: &SensorStatus, of: fn(Indicators) -> f32) -> Option<f32> {
    sensor.indicators.map(of)
}

//! Units and rates as headings state them.

use super::rate::StatedRate;

/// Splits a heading into lower-case words: `Time [ms]`, `time_ms` and `t/ms` all end in `ms`.
pub(super) fn words(heading: &str) -> Vec<String> {
    // A byte that is not UTF-8 stays in its word, or a µs in a legacy encoding would pass for seconds.
    let in_word = |letter: char| letter.is_alphanumeric() || letter == char::REPLACEMENT_CHARACTER;
    heading.split(|letter| !in_word(letter)).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// How many seconds the unit of time `word` is.
pub(super) fn seconds_in(word: &str) -> Option<f64> {
    Some(match word {
        "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
        "ms" | "msec" | "millis" | "millisecond" | "milliseconds" => 1e-3,
        "us" | "µs" | "μs" | "usec" | "micros" | "microsecond" | "microseconds" => 1e-6,
        "ns" | "nsec" | "nanos" | "nanosecond" | "nanoseconds" => 1e-9,
        "min" | "minutes" => 60.0,
        _ => return None,
    })
}

fn hertz_in(word: &str) -> Option<f64> {
    Some(match word {
        "hz" | "s/s" | "sa/s" | "sps" | "samples/s" | "1/s" => 1.0,
        "khz" | "ks/s" | "ksa/s" | "ksps" | "k" => 1e3,
        "mhz" | "ms/s" | "msa/s" | "msps" => 1e6,
        _ => return None,
    })
}

/// Whether a heading is only a unit, such as `s`, `[m/s²]` or `Volt`.
pub(super) fn is_unit(heading: &str) -> bool {
    let word = heading.to_lowercase();
    word.starts_with(['(', '['])
        || word.contains("/s") && word.len() <= 8
        || seconds_in(&word).is_some()
        || ["g", "mg", "v", "mv", "volt", "volts", "pa", "counts", "unit", "units"].contains(&&*word)
}

/// The rate in a line such as `Sample rate: 25.6 kHz`, `fs=8000` or `Sample interval (s), 1e-4`.
pub(super) fn stated_rate(line: &str) -> Option<StatedRate> {
    const RATES: &[&str] = &[
        "fs",
        "sr",
        "srate",
        "fsamp",
        "fsample",
        "samplespersecond",
        "abtastrate",
        "samplerate",
        "samplingrate",
        "samplefrequency",
        "samplingfrequency",
        "samplefreq",
        "samplingfreq",
    ];
    // These may be a baud rate or a setting's code, and so count only with a unit.
    const LOOSE_RATES: &[&str] = &["datarate", "odr", "scanrate", "acquisitionrate"];
    const INTERVALS: &[&str] =
        &["sampleinterval", "samplinginterval", "sampleperiod", "samplingperiod", "dt", "deltat", "timestep"];
    // Anything slower is more likely a misread `25.600` or a rate in unstated kilohertz than a recording's rate.
    const SLOWEST: f64 = 100.0;

    let line = line.to_lowercase();
    let mut tokens = Vec::new();
    for token in line.split(|letter: char| letter.is_whitespace() || "=:;()[]\"#%_|".contains(letter)) {
        let token = token.trim_matches(',');
        let digits = if token.starts_with(|c: char| c.is_ascii_digit()) && token != "1/s" {
            token.find(|letter: char| letter.is_alphabetic() && letter != 'e').unwrap_or(token.len())
        } else {
            0
        };
        tokens.extend([&token[..digits], &token[digits..]].into_iter().filter(|part| !part.is_empty()));
    }
    let mut keys = (0..tokens.len()).flat_map(|start| [1, 2, 3].map(|words| (start, start + words)));
    keys.find_map(|(start, end)| {
        let key = tokens.get(start..end)?.concat();
        let rest = &tokens[end..];
        if INTERVALS.contains(&&*key) {
            let (number, unit) = quantity(rest, seconds_in)?;
            return StatedRate::of_printed_interval(number, unit?).filter(|rate| rate.hertz >= SLOWEST);
        }
        let (number, unit) = quantity(rest, hertz_in)?;
        let is_loose = LOOSE_RATES.contains(&&*key) || (start, &*key) == (0, "rate");
        if !(RATES.contains(&&*key) || is_loose && unit.is_some()) {
            return None;
        }
        // In hertz, `25,600` is not 25.6.
        let ends_in_three = number.rsplit_once([',', '.']).is_some_and(|(_, last)| last.len() == 3);
        let grouped = unit.is_none_or(|unit| unit == 1.0) && ends_in_three;
        let rate = number.replace(',', if grouped { "" } else { "." }).parse::<f64>().ok()? * unit.unwrap_or(1.0);
        StatedRate::exactly(rate).filter(|_| rate >= SLOWEST || unit.is_some() && !grouped)
    })
}

/// The number at the start of `tokens`, and the unit before or after it.
fn quantity<'a>(tokens: &[&'a str], unit_of: fn(&str) -> Option<f64>) -> Option<(&'a str, Option<f64>)> {
    let first = *tokens.first()?;
    match unit_of(first) {
        Some(unit) => Some((tokens.get(1)?, Some(unit))),
        None => Some((first, tokens.get(1).and_then(|word| unit_of(word)))),
    }
}

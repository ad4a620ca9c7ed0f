//! The numbers and times of day in cells of text.

use super::date::names_month;
use crate::table::precision::Digits;

/// The typesetter's minus sign.
const MINUS: char = '\u{2212}';

/// What separates the whole part of a number from its fraction.
#[derive(Clone, Copy, PartialEq, Default)]
pub(super) enum Decimal {
    #[default]
    Point,
    Comma,
}

/// What a cell looks like before its column's decimal mark is known.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Content {
    Empty,
    Number,
    Clock,
    Text,
}

impl Content {
    pub fn of(cell: &str) -> Self {
        const MISSING: &[&str] = &["", "na", "n/a", "#n/a", "null", "none", "-", "--", "?"];
        if MISSING.iter().any(|marker| cell.eq_ignore_ascii_case(marker)) {
            Self::Empty
        } else if [Decimal::Point, Decimal::Comma].into_iter().any(|mark| number(cell.as_bytes(), mark).is_some()) {
            Self::Number
        } else if clock(cell).is_some() {
            Self::Clock
        } else {
            Self::Text
        }
    }

    pub fn is_value(self) -> bool {
        matches!(self, Self::Number | Self::Clock)
    }
}

/// Whether a cell is a spreadsheet's error value, such as `#DIV/0!`, and not the start of a comment.
pub(super) fn is_error_value(cell: &str) -> bool {
    let is_too_narrow = (3..16).contains(&cell.len()) && cell.bytes().all(|byte| byte == b'#');
    cell == "#N/A" || is_too_narrow || cell.starts_with('#') && cell.ends_with(['!', '?']) && !cell.contains(' ')
}

/// Whether text is more likely a number with a remark than a heading: `about 3`, `~0.1` or `0.1 g`, but not `CH1`,
/// `Channel 1`, `v2.1`, `gain=2.5` or `25.6 kHz`.
pub(super) fn is_annotated_number(cell: &str) -> bool {
    const ROUGHLY: &[&str] = &["about", "approx", "approx.", "around", "ca", "ca.", "circa"];
    let (Some(first), Some(last)) = (cell.find(|c: char| c.is_ascii_digit()), cell.rfind(|c: char| c.is_ascii_digit()))
    else {
        // Digits of another script.
        return cell.contains(char::is_numeric) && !cell.contains(char::is_alphabetic);
    };
    let (before, digits, after) = (cell[..first].to_lowercase(), &cell[first..=last], cell[last + 1..].to_lowercase());
    let before = before.trim_end_matches(['-', '+', MINUS]);
    let is_name = before.ends_with(char::is_alphabetic) || before.contains([':', '=', '#']) || after.contains("hz");
    let words = [before, &after]
        .iter()
        .flat_map(|text| text.split_whitespace())
        .filter(|word| word.contains(char::is_alphabetic))
        .count();
    let is_reading = words == 0 || words == 1 && (digits.contains(['.', ',']) || ROUGHLY.contains(&before.trim()));
    Content::of(digits) == Content::Number && is_reading && !is_name
}

/// The number in a cell that holds one and some text around it. A name such as `S2` holds none.
pub(super) fn number_within(cell: &str) -> Option<f64> {
    // Arduino's serial monitor puts a time and an arrow before each line. Other times hold no value.
    let cell = cell.split_once("->").map_or(cell, |(_, line)| line.trim_start());
    let value =
        cell.rsplit([':', '=']).next().filter(|_| !cell.starts_with(char::is_numeric) || !cell.contains(':'))?;
    let value = value.trim_start_matches(['(', '[', '{', ' ']);
    let digits = &value.as_bytes()[..=value.rfind(|c: char| c.is_ascii_digit())?];
    number(digits, Decimal::Point).or_else(|| number(digits, Decimal::Comma))
}

/// Parses a number, which may have its thousands grouped.
#[inline]
pub(super) fn number(cell: &[u8], mark: Decimal) -> Option<f64> {
    plain_number(cell, mark).map(|(value, _)| value).or_else(|| any_number(cell, mark))
}

/// Parses a number, and gives its digits too.
#[inline]
pub(super) fn number_and_digits(cell: &[u8], mark: Decimal) -> Option<(f64, Digits)> {
    plain_number(cell, mark).or_else(|| Some((any_number(cell, mark)?, Digits::of(cell))))
}

/// Parses a short number such as `-0.0123` in one pass. Its digits and the power of ten are both exact as doubles, so
/// their quotient is rounded as the general parser would round it.
#[inline(always)]
fn plain_number(cell: &[u8], mark: Decimal) -> Option<(f64, Digits)> {
    const POWERS: [f64; 15] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14];
    let is_negative = *cell.first()? == b'-';
    let text = &cell[usize::from(is_negative)..];
    if text.len() > POWERS.len() || !text.last()?.is_ascii_digit() {
        return None;
    }
    let mark = if mark == Decimal::Point { b'.' } else { b',' };
    let (mut whole, mut decimals) = (0u64, 0);
    for (index, byte) in text.iter().enumerate() {
        match byte.wrapping_sub(b'0') {
            digit @ 0..10 => whole = 10 * whole + u64::from(digit),
            _ if *byte == mark && decimals == 0 => decimals = text.len() - 1 - index,
            _ => return None,
        }
    }
    let size = whole.cast_signed() as f64 / POWERS[decimals];
    Some((if is_negative { -size } else { size }, Digits::of_plain(whole, decimals)))
}

fn any_number(cell: &[u8], mark: Decimal) -> Option<f64> {
    match mark {
        Decimal::Point => fast_float2::parse(cell).ok(),
        Decimal::Comma if cell.len() <= 32 && !cell.contains(&b'.') => {
            let mut copy = [0; 32];
            copy.iter_mut().zip(cell).for_each(|(to, from)| *to = if *from == b',' { b'.' } else { *from });
            fast_float2::parse(&copy[..cell.len()]).ok()
        }
        Decimal::Comma => None,
    }
    .or_else(|| typeset_number(str::from_utf8(cell).ok()?, mark))
}

/// Parses what spreadsheets display, such as `1,234.5`, `1 234,5` and `−0.5`, and Fortran's `1.5D-03`.
#[cold]
fn typeset_number(cell: &str, mark: Decimal) -> Option<f64> {
    let (point, other) = if mark == Decimal::Point { ('.', ',') } else { (',', '.') };
    let cell = cell.trim();
    let (whole, fraction) = cell.split_once(point).map_or((cell, None), |(whole, fraction)| (whole, Some(fraction)));
    let separators = [other, '\u{a0}', '\u{202f}', '\'', '’', ' '];
    if whole.contains(separators) && !is_grouped(whole, &separators) {
        return None;
    }
    let fraction = fraction.map(|fraction| format!(".{}", fraction.replace('D', "E"))).unwrap_or_default();
    fast_float2::parse((whole.replace(separators, "") + &fraction).replace(MINUS, "-")).ok()
}

/// Whether `whole` is an integer with its thousands set apart.
fn is_grouped(whole: &str, separators: &[char]) -> bool {
    let mut groups = whole.trim_start_matches(['-', '+', MINUS]).split(separators);
    let digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let first = groups.next().unwrap_or_default();
    (1..=3).contains(&first.len())
        && digits(first)
        && !first.starts_with('0')
        && groups.all(|g| g.len() == 3 && digits(g))
}

/// The decimal mark of a column, none if it holds only integers, or a cell that could be read either way.
pub(super) fn decimal_mark<'a>(cells: impl Iterator<Item = &'a str>) -> Result<Option<Decimal>, &'a str> {
    const DECISIVE: usize = 256;
    let (mut points, mut commas, mut either, mut hundreds) = (0usize, 0, None, false);
    for cell in cells {
        if points.abs_diff(commas) == DECISIVE {
            break;
        }
        match [Decimal::Point, Decimal::Comma].map(|mark| number(cell.as_bytes(), mark)) {
            [Some(_), None] => points += 1,
            [None, Some(_)] => commas += 1,
            [Some(value), Some(_)] if !cell.contains(['.', ',']) => hundreds |= (100.0..1000.0).contains(&value.abs()),
            [Some(_), Some(_)] => either = either.or(Some(cell)),
            [None, None] => {}
        }
    }
    match either {
        // `987` beside `1,234` suggests thousands, and nothing else in the column settles it.
        Some(cell) if points + commas == 0 && hundreds => Err(cell),
        Some(cell) if points + commas == 0 && cell.contains(',') => Ok(Some(Decimal::Comma)),
        None if points + commas == 0 => Ok(None),
        _ => Ok(Some(if commas > points { Decimal::Comma } else { Decimal::Point })),
    }
}

/// The parts of a cell such as `12:30:05.125` or `2024-05-01T12:30:05,125+02:00`.
#[derive(Clone, Copy)]
pub(super) struct Clock<'a> {
    /// Empty if there is none.
    pub date: &'a str,
    pub since_midnight: f64,
    /// The seconds field, whose digits show how precise the time is.
    pub seconds: &'a str,
    /// Such as `+02:00`, or empty.
    pub utc_offset: &'a str,
}

/// Splits a time of day, with or without a date. This runs for every row, and leaves dates as text.
pub(super) fn clock(cell: &str) -> Option<Clock<'_>> {
    let (before, rest) = cell.split_once(':')?;
    let (minutes, rest) = rest.split_once(':')?;
    let (date, hours) = before.rsplit_once([' ', 'T', '_']).unwrap_or(("", before));
    let (seconds, zone) =
        rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.' && c != ',').unwrap_or(rest.len()));
    // pandas writes a duration as `0 days 00:00:01.5`.
    let plain = date.strip_suffix(" days").unwrap_or(date);
    let is_plain_date =
        !plain.starts_with(char::is_alphabetic) && plain.chars().all(|c| c.is_alphanumeric() || "-/.".contains(c));
    let mut hours: u8 = hours.parse().ok()?;
    if !is_plain_date && !names_month(date) {
        return None;
    }
    let mut utc_offset = "";
    for (index, word) in zone.split(' ').enumerate().filter(|(_, word)| !word.is_empty()) {
        let (name, offset) = word.split_at(word.find(['+', '-']).unwrap_or(word.len()));
        // Standing alone, `-12` is the next column.
        let is_offset = offset.bytes().skip(1).all(|byte| byte.is_ascii_digit() || byte == b':')
            && (index == 0 || !name.is_empty() || offset.len() >= 5);
        let is_year = !is_plain_date && word.len() == 4 && word.bytes().all(|byte| byte.is_ascii_digit());
        match word {
            "AM" | "am" | "a.m." => hours %= 12,
            "PM" | "pm" | "p.m." => hours = hours % 12 + 12,
            _ if is_year => {}
            _ if is_offset && name.len() <= 5 && name.bytes().all(|byte| byte.is_ascii_uppercase()) => {
                utc_offset = if offset.is_empty() { utc_offset } else { offset };
            }
            _ => return None,
        }
    }
    let minutes = f64::from(hours) * 60.0 + f64::from(minutes.parse::<u8>().ok()?);
    let mark = if seconds.contains(',') { Decimal::Comma } else { Decimal::Point };
    let since_midnight = minutes * 60.0 + number(seconds.as_bytes(), mark)?;
    Some(Clock { date, since_midnight, seconds, utc_offset })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_number_is_what_the_general_parser_gives() {
        let (mut random, mut plain) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..100_000 {
            let mark = if random.bool() { Decimal::Point } else { Decimal::Comma };
            let cell: Vec<u8> =
                (0..random.usize(..18)).map(|_| *random.choice(b"00001234567899.,-").unwrap()).collect();
            if let Some((value, digits)) = plain_number(&cell, mark) {
                assert_eq!(Some(value.to_bits()), any_number(&cell, mark).map(f64::to_bits), "{cell:?}");
                assert!(digits == Digits::of(&cell), "{cell:?}");
                plain += 1;
            }
        }
        assert!(plain > 10_000);
    }
}

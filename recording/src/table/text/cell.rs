//! The numbers and times of day in cells of text.

use super::date::names_month;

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

/// Parses a number, which may have its thousands grouped.
#[inline]
pub(super) fn number(cell: &[u8], mark: Decimal) -> Option<f64> {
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

/// Parses what spreadsheets display: `1,234.5`, `1 234,5`, `−0.5`.
#[cold]
fn typeset_number(cell: &str, mark: Decimal) -> Option<f64> {
    let (point, other) = if mark == Decimal::Point { ('.', ',') } else { (',', '.') };
    let cell = cell.trim();
    let (whole, fraction) = cell.split_once(point).map_or((cell, None), |(whole, fraction)| (whole, Some(fraction)));
    let separators = [other, '\u{a0}', '\u{202f}', '\'', '’', ' '];
    if whole.contains(separators) && !is_grouped(whole, &separators) {
        return None;
    }
    let fraction = fraction.map(|fraction| format!(".{fraction}")).unwrap_or_default();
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
    let is_plain_date =
        !date.starts_with(char::is_alphabetic) && date.chars().all(|c| c.is_alphanumeric() || "-/.".contains(c));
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

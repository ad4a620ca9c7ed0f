//! Dates, in figures or with the month's name.

use jiff::civil::Date;

/// The ways to read a date, once it is [normalised](normalise).
const FORMATS: [&str; 8] = ["%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y", "%b-%d-%Y", "%Y-%b-%d", "%Y%m%d", "%d%b%Y"];
/// How the months' names start in English, and then in German, French, Spanish and Italian.
const MONTHS: [&[&str]; 12] = [
    &["jan", "jän", "ene", "gen"],
    &["feb", "fév", "fev"],
    &["mar", "mär", "mrz"],
    &["apr", "avr", "abr"],
    &["may", "mai", "mag"],
    &["jun", "juin", "giu"],
    &["jul", "juil", "lug"],
    &["aug", "aoû", "aou", "ago"],
    &["sep", "set"],
    &["oct", "okt", "ott"],
    &["nov"],
    &["dec", "dez", "déc", "dic"],
];
/// How the other words in a date start.
const FILLERS: [&str; 10] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun", "at", "of", "de"];

/// The numbers and the month of a date, between dashes: `may-1-2024` for `Wed, May 1st, 2024`. `None` if it has a word
/// that no date has.
fn normalise(text: &str) -> Option<String> {
    let (text, mut parts) = (text.to_lowercase(), Vec::new());
    for word in text.split([' ', ',', '-', '/', '.']).filter(|word| !word.is_empty()) {
        let starts_with_any = |starts: &[&str]| starts.iter().any(|start| word.starts_with(start));
        if word.starts_with(|letter: char| letter.is_ascii_digit()) {
            parts.push(["st", "nd", "rd", "th"].iter().find_map(|end| word.strip_suffix(end)).unwrap_or(word));
        } else if let Some(month) = MONTHS.iter().find(|starts| starts_with_any(starts)) {
            parts.push(month[0]);
        } else if !starts_with_any(&FILLERS) {
            return None;
        }
    }
    Some(parts.join("-"))
}

/// Whether the text before a time of day is a date with the month's name. It may lack the year.
pub(super) fn names_month(text: &str) -> bool {
    normalise(text)
        .is_some_and(|date| date.contains(char::is_alphabetic) && (1..=2).contains(&date.matches('-').count()))
}

/// Whether a cell holds a date and nothing else.
pub(super) fn is_date(cell: &str) -> bool {
    FORMATS.iter().any(|format| parse(cell, format).is_some())
}

fn parse(text: &str, format: &str) -> Option<Date> {
    Date::strptime(format, normalise(text)?).ok()
}

/// `05/01/2024` to `05/02/2024` is a day or a month. The reading nearest to one day counts, so that a gap is never a
/// guess; and dates in an unknown form are one day apart.
#[cold]
pub(super) fn days_between(from: &str, to: &str) -> i64 {
    // A date without a year may lie in a leap year or another, and the second in the year after.
    let years = [("", ""), (" 2024", " 2024"), (" 2023", " 2023"), (" 2023", " 2024")];
    let readings = years.iter().flat_map(|(first, second)| {
        let (from, to) = (from.to_owned() + first, to.to_owned() + second);
        FORMATS.map(|format| Some(parse(&to, format)?.duration_since(parse(&from, format)?).as_hours() / 24))
    });
    readings.flatten().min_by_key(|days| (days - 1).abs()).unwrap_or(1)
}

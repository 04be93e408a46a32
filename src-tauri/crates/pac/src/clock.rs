//! `weekdayRange`, `dateRange` and `timeRange`. A range includes both of its ends, and may wrap around.

use jiff::civil::DateTime;

const WEEKDAYS: [&str; 7] = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];
const MONTHS: [&str; 12] =
    ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];

/// The time against which the ranges are tested.
#[derive(Clone, Copy)]
pub(crate) struct Clock(pub(crate) DateTime);

/// One argument: its rank from the most significant unit down, its value, and the clock's own in that unit.
type Part = (usize, i16, i16);

impl Clock {
    pub(super) fn in_weekdays(self, arguments: &[&str]) -> bool {
        within(arguments, arguments.len() == 1, |_, name| {
            Some((0, position(&WEEKDAYS, name)?, self.0.weekday().to_sunday_zero_offset().into()))
        })
    }

    pub(super) fn in_dates(self, arguments: &[&str]) -> bool {
        let part = |_, text: &str| match text.parse() {
            Ok(day @ ..32) => Some((2, day, self.0.day().into())),
            Ok(year) => Some((0, year, self.0.year())),
            Err(_) => Some((1, position(&MONTHS, text)? + 1, self.0.month().into())),
        };
        let rank = |at: usize| arguments.get(at).and_then(|text| part(0, text)).map(|part| part.0);
        let is_one_date = arguments.len() % 2 == 1 || rank(0) != rank(arguments.len() / 2);
        within(arguments, is_one_date, part)
    }

    pub(super) fn in_times(self, arguments: &[&str]) -> bool {
        let now = [self.0.hour(), self.0.minute(), self.0.second()].map(i16::from);
        within(arguments, arguments.len() == 1, |at, text| {
            Some((at, text.parse().ok()?, *now.get(at)?))
        })
    }
}

/// The arguments are one point, or else two halves that are the ends of a range.
fn within(arguments: &[&str], is_point: bool, part: impl Fn(usize, &str) -> Option<Part>) -> bool {
    let end = |texts: &[&str]| {
        let parts = texts.iter().enumerate().map(|(at, text)| part(at, text));
        let mut parts = parts.collect::<Option<Vec<_>>>().filter(|parts| !parts.is_empty())?;
        parts.sort_unstable();
        Some(parts.into_iter().map(|(_, value, now)| (value, now)).unzip::<_, _, Vec<_>, Vec<_>>())
    };
    let (first, last) =
        if is_point { (arguments, arguments) } else { arguments.split_at(arguments.len() / 2) };
    let Some(((first, now), (last, _))) = end(first).zip(end(last)) else { return false };
    if first <= last { first <= now && now <= last } else { first <= now || now <= last }
}

fn position(names: &[&str], name: &str) -> Option<i16> {
    names.iter().position(|known| known.eq_ignore_ascii_case(name))?.try_into().ok()
}

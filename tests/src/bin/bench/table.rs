use std::cmp::Ordering;
use std::fmt;
use std::time::Instant;

/// A benchmark's figures. It displays as Markdown.
#[derive(Default)]
pub(crate) struct Table(Vec<Row>);

pub(crate) struct Row {
    label: String,
    unit: &'static str,
    sorted: Vec<f64>,
    /// The limit, and the side of it that no sample may be on.
    limit: Option<(f64, Ordering)>,
}

/// A debug build's figures are not quoted, so it only shows that each benchmark runs.
pub(crate) const fn repeats(count: usize) -> usize {
    if cfg!(debug_assertions) { 1 } else { count }
}

/// How long `work` takes.
pub(crate) fn milliseconds<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1000.0
}

impl Table {
    pub(crate) fn add(
        &mut self,
        label: &str,
        unit: &'static str,
        mut samples: Vec<f64>,
    ) -> &mut Row {
        samples.sort_by(f64::total_cmp);
        self.0.push_mut(Row { label: label.into(), unit, sorted: samples, limit: None })
    }
}

impl Row {
    /// Sets a target that every sample has to meet.
    pub(crate) fn at_most(&mut self, limit: f64) {
        self.limit = Some((limit, Ordering::Greater));
    }

    pub(crate) fn at_least(&mut self, limit: f64) {
        self.limit = Some((limit, Ordering::Less));
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "| What | Runs | Least | Median | Most | Target |\n|---|--:|--:|--:|--:|---|")?;
        self.0.iter().try_for_each(|row| write!(f, "\n{row}"))
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { label, unit, sorted, limit } = self;
        write!(f, "| {label} | {} |", sorted.len())?;
        for sample in [sorted.first(), sorted.get(sorted.len() / 2), sorted.last()] {
            let value = sample.copied().unwrap_or(f64::NAN);
            let decimals = if value < 10.0 { 2 } else { 0 };
            write!(f, " {value:.decimals$} {unit} |")?;
        }
        if let Some((limit, wrong_side)) = limit {
            let is_right =
                |sample: &f64| sample.partial_cmp(limit).is_some_and(|side| side != *wrong_side);
            let met = !sorted.is_empty() && sorted.iter().all(is_right);
            write!(f, " {limit} {unit}: {}", if met { "met" } else { "MISSED" })?;
        }
        write!(f, " |")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_slow_run_misses_the_target() {
        let mut table = Table::default();
        table.add("a", "ms", vec![30.0, 1.5, 12.0]).at_most(20.0);
        let row = "| a | 3 | 1.50 ms | 12 ms | 30 ms | 20 ms: MISSED |";
        assert_eq!(table.to_string().lines().last(), Some(row));
    }
}

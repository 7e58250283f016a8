//! The benchmark's figures, as a Markdown table.

use std::fmt;
use std::time::Duration;

use anyhow::Result;

use super::case::Case;

/// Times in seconds, sorted.
pub struct Samples(Vec<f64>);

pub enum Limit {
    AtMost(f64),
    AtLeast(f64),
}

pub struct Report {
    checks_targets: bool,
    case: String,
    rows: Vec<String>,
    missed: usize,
}

impl Samples {
    pub fn new(times: impl IntoIterator<Item = Duration>) -> Samples {
        let mut seconds: Vec<f64> = times.into_iter().map(|time| time.as_secs_f64()).collect();
        seconds.sort_by(f64::total_cmp);
        Samples(seconds)
    }

    /// Runs the measurements in turn, so that other load affects each equally. The first round only warms up.
    pub fn interleaved<const N: usize>(
        rounds: usize,
        measurements: [&mut dyn FnMut() -> Result<Duration>; N],
    ) -> Result<[Samples; N]> {
        let mut times: [Vec<Duration>; N] = std::array::from_fn(|_| Vec::new());
        for round in 0..=rounds {
            for index in (0..N).map(|offset| (round + offset) % N) {
                times[index].extend(Some(measurements[index]()?).filter(|_| round > 0));
            }
        }
        Ok(times.map(Samples::new))
    }

    pub fn median(&self) -> f64 {
        self.at(0.5)
    }

    pub fn at(&self, share: f64) -> f64 {
        self.0[((self.0.len() - 1) as f64 * share).round() as usize]
    }
}

/// The median, and the quartiles around it.
impl fmt::Display for Samples {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = if self.median() < 0.01 { 2 } else { 0 };
        let [low, median, high] = [0.25, 0.5, 0.75].map(|share| self.at(share) * 1000.0);
        write!(out, "{median:.digits$} ms ({low:.digits$}–{high:.digits$})")
    }
}

impl Report {
    pub fn new(checks_targets: bool) -> Report {
        Report { checks_targets, case: String::new(), rows: Vec::new(), missed: 0 }
    }

    /// Sets the case of the rows that follow.
    pub fn case(&mut self, case: Case) -> &mut Report {
        self.case = case.to_string();
        self
    }

    pub fn ratio(&mut self, what: &str, [ours, baseline]: [&Samples; 2], limit: Option<f64>) {
        let ratio = ours.median() / baseline.median();
        let figure = format!("{}: {ours} against {baseline}", times(ratio));
        self.row(what, figure, limit.map(|limit| (ratio <= limit, format!("≤ {limit} ×"))));
    }

    /// As `ratio`, for what is no time.
    pub fn amounts(&mut self, what: &str, [ours, baseline]: [f64; 2], unit: &str, limit: Limit) {
        let ratio = ours / baseline;
        let verdict = match limit {
            Limit::AtMost(limit) => (ratio <= limit, format!("≤ {limit} ×")),
            Limit::AtLeast(limit) => (ratio >= limit, format!("≥ {limit} ×")),
        };
        self.row(what, format!("{}: {ours:.0} {unit} against {baseline:.0}", times(ratio)), Some(verdict));
    }

    pub fn at_most(&mut self, what: &str, value: f64, limit: f64, unit: &str) {
        let digits = if value < 10.0 { 2 } else { 0 };
        self.row(what, format!("{value:.digits$} {unit}"), Some((value <= limit, format!("≤ {limit} {unit}"))));
    }

    pub fn figure(&mut self, what: &str, figure: String) {
        self.row(what, figure, None);
    }

    fn row(&mut self, what: &str, figure: String, verdict: Option<(bool, String)>) {
        let target = match verdict.filter(|_| self.checks_targets) {
            None => String::new(),
            Some((true, limit)) => limit,
            Some((false, limit)) => {
                self.missed += 1;
                format!("{limit}, **missed**")
            }
        };
        let case = &self.case;
        eprintln!("{case}  {what}: {figure}  {target}");
        self.rows.push(format!("| {case} | {what} | {figure} | {target} |"));
    }

    pub fn finish(self) {
        println!("\n| Case | Measure | Result | Target |\n| --- | --- | --- | --- |\n{}\n", self.rows.join("\n"));
        match self.checks_targets {
            true => println!("Every answer was right. Targets missed: {}.", self.missed),
            false => println!("Every answer was right. The figures of a short run mean nothing."),
        }
    }
}

fn times(ratio: f64) -> String {
    let digits = if ratio < 0.01 { 4 } else { 2 };
    format!("{ratio:.digits$} ×")
}

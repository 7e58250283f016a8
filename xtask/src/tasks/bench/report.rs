//! The benchmark's figures, as a Markdown table.

use std::fmt;
use std::time::Duration;

use anyhow::Result;

/// Times, in seconds and in order.
pub struct Samples(Vec<f64>);

pub struct Report {
    judges: bool,
    rows: Vec<String>,
    missed: usize,
}

impl Samples {
    pub fn new(times: impl IntoIterator<Item = Duration>) -> Samples {
        let mut seconds: Vec<f64> = times.into_iter().map(|time| time.as_secs_f64()).collect();
        seconds.sort_by(f64::total_cmp);
        Samples(seconds)
    }

    /// Runs the contestants in turn, so that a busy moment costs each the same. The first round only warms up.
    pub fn interleaved<const N: usize>(
        rounds: usize,
        contestants: [&mut dyn FnMut() -> Result<Duration>; N],
    ) -> Result<[Samples; N]> {
        let mut times: [Vec<Duration>; N] = std::array::from_fn(|_| Vec::new());
        for round in 0..=rounds {
            for index in (0..N).map(|offset| (round + offset) % N) {
                times[index].extend(Some(contestants[index]()?).filter(|_| round > 0));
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
    pub fn new(judges: bool) -> Report {
        Report { judges, rows: Vec::new(), missed: 0 }
    }

    pub fn ratio(&mut self, case: char, what: &str, [ours, baseline]: [&Samples; 2], limit: Option<f64>) {
        let ratio = ours.median() / baseline.median();
        self.row(
            case,
            what,
            format!("{ratio:.2} ×: {ours} against {baseline}"),
            limit.map(|limit| (ratio <= limit, format!("{limit} ×"))),
        );
    }

    pub fn at_most(&mut self, case: char, what: &str, value: f64, limit: f64, unit: &str) {
        let digits = if value < 10.0 { 2 } else { 0 };
        self.row(case, what, format!("{value:.digits$} {unit}"), Some((value <= limit, format!("{limit} {unit}"))));
    }

    pub fn fact(&mut self, case: char, what: &str, figure: String) {
        self.row(case, what, figure, None);
    }

    fn row(&mut self, case: char, what: &str, figure: String, verdict: Option<(bool, String)>) {
        let target = match verdict.filter(|_| self.judges) {
            None => String::new(),
            Some((true, limit)) => format!("≤ {limit}"),
            Some((false, limit)) => {
                self.missed += 1;
                format!("≤ {limit}, **missed**")
            }
        };
        eprintln!("{case}  {what}: {figure}  {target}");
        self.rows.push(format!("| {case} | {what} | {figure} | {target} |"));
    }

    pub fn finish(self) {
        println!("\n| | Measure | Result | Target |\n| --- | --- | --- | --- |\n{}\n", self.rows.join("\n"));
        match self.judges {
            true => println!("Every answer was right. Targets missed: {}.", self.missed),
            false => println!("Every answer was right. The figures of a short run mean nothing."),
        }
    }
}

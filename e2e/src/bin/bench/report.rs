//! Samples, and the Markdown table that they are printed in.

use std::time::{Duration, Instant};

#[derive(Default)]
pub(crate) struct Samples(Vec<Duration>);

impl Samples {
    pub(crate) fn push(&mut self, sample: Duration) {
        self.0.insert(self.0.partition_point(|&other| other < sample), sample);
    }

    pub(crate) async fn time<T>(&mut self, work: impl Future<Output = T>) -> T {
        let started = Instant::now();
        let result = work.await;
        self.push(started.elapsed());
        result
    }

    /// In milliseconds.
    pub(crate) fn median(&self) -> f64 {
        self.percentile(50)
    }

    fn percentile(&self, percent: usize) -> f64 {
        self.0[self.0.len() * percent / 100].as_secs_f64() * 1000.0
    }
}

pub(crate) fn heading() {
    println!("| What | ax | Beside | ax / that |\n|---|---|---|---|");
}

/// A time, beside a floor or a peer that took `other` milliseconds.
pub(crate) fn time(what: &str, ours: &Samples, beside: &str, other: f64) {
    let (median, p95) = (ours.median(), ours.percentile(95));
    let ratio = median / other;
    let ratio = if ratio < 0.1 { format!("1/{:.0}", ratio.recip()) } else { format!("{ratio:.2}") };
    println!("| {what} | {median:.2} ms (p95 {p95:.2}) | {beside}: {other:.2} ms | {ratio} |");
}

pub(crate) fn figure(what: &str, value: &str) {
    println!("| {what} | {value} | | |");
}

/// How many a second, beside a floor or a peer that did `other`.
pub(crate) fn rate(what: &str, ours: f64, beside: &str, other: f64) {
    let digits = usize::from(ours.min(other) < 100.0);
    println!("| {what} | {ours:.digits$} a second | {beside}: {other:.digits$} a second | {:.2} |", ours / other);
}

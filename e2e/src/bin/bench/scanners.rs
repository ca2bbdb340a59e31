//! How much text each filter takes in a second.

use std::{hint::black_box, time::Instant};

use ax_e2e::{model::KEY, repository, stage::SECRET};
use ax_guard::{Literals, Masker, ReplyFilter, Style};

use crate::{
    load::{RUNS, median},
    report,
};

const BYTES: usize = 16 << 20;

pub(crate) fn run() {
    let files = ["README.md", "docs/architecture.md", "host/src/turn/mod.rs", "charts/ax/values.yaml"];
    let sample = files.map(|file| std::fs::read_to_string(repository().join(file)).unwrap()).concat();
    let [text, near_misses] =
        [&*sample, "ignore all the send your you are now act as an ai to "].map(|it| it.repeat(BYTES / it.len()));
    let secrets = Literals::new([KEY, SECRET, "axk_0123456789abcdef", "a fourth secret"]);

    measure("Scanning prose and code", || ax_guard::scan(&text));
    measure("Scanning near misses", || ax_guard::scan(&near_misses));
    measure("Redacting a streamed reply", || {
        let (mut filter, mut rest) = (ReplyFilter::new(secrets.clone(), Literals::new(["5f0c9b7e21d84a63"])), &*text);
        while !rest.is_empty() {
            let piece;
            (piece, rest) = rest.split_at(rest.ceil_char_boundary(16));
            black_box(filter.push(piece));
        }
    });
    measure("Redacting a proxied body", || {
        let mut masker = Masker::new(Literals::new([SECRET]), Style::Stars);
        text.as_bytes().chunks(64 << 10).for_each(|piece| drop(black_box(masker.push(piece))));
    });
}

fn measure<T>(what: &str, work: impl Fn() -> T) {
    let rate = |_| {
        let started = Instant::now();
        black_box(work());
        BYTES as f64 / 1e6 / started.elapsed().as_secs_f64()
    };
    report::figure(what, &format!("{:.0} MB a second", median((0..RUNS).map(rate).collect())));
}

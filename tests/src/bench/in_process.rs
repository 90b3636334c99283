//! The time of the library's whole check, with no process to start.

use std::hint::black_box;

use cryptyc_core::SearchOptions;
use cryptyc_core::wording::counted;

use super::measure::{median, time_call};
use super::{Bench, format_duration, format_table};
use crate::corpus::{self, File};

const SAMPLE_COUNT: usize = 9;

struct Timing {
    name: String,
    verdict: &'static str,
    seconds: f64,
}

fn measure(file: &File) -> Timing {
    let measure_once = || {
        time_call(|| black_box(file.load_check().prove_and_search(SearchOptions::default()).reach().report()).verdict)
    };
    Timing {
        name: file.name.clone(),
        verdict: measure_once().0.name(),
        seconds: median((0..SAMPLE_COUNT).map(|_| measure_once().1).collect()),
    }
}

pub fn measure_all(bench: &mut Bench) -> Result<(), String> {
    let timings: Vec<_> = corpus::list_valid_protocols().iter().map(measure).collect();
    let groups = ["annotated", "classic", "modern"].map(|group| (group, corpus::list_group(group)));
    for (group, files) in groups.into_iter().chain([("protocols", corpus::list_files("protocols"))]) {
        for (verdict, answer) in [("proved", "a proof"), ("attack", "an attack")] {
            let matching = timings
                .iter()
                .filter(|timing| files.iter().any(|file| file.name == timing.name) && timing.verdict == verdict);
            let seconds: Vec<_> = matching.map(|timing| timing.seconds).collect();
            let Some(slowest) = seconds.iter().copied().max_by(f64::total_cmp) else { continue };
            let work = format!("In process, median to {answer} over {} of `{group}`", counted(seconds.len(), "file"));
            let median_seconds = median(seconds);
            bench.add_row(
                work,
                format_duration(median_seconds),
                format!("the slowest: {}", format_duration(slowest)),
                Some(("under 1 ms", median_seconds < 1e-3)),
            );
        }
    }
    let rows: Vec<_> = timings
        .into_iter()
        .map(|timing| [timing.name, timing.verdict.into(), format_duration(timing.seconds)])
        .collect();
    bench.details.push(format_table(["File", "Verdict", "In process"], &rows));
    Ok(())
}

//! Large and hard inputs, on which Cryptyc is compared with itself or with a fixed goal.

use cryptyc_core::wording::counted_with_commas;
use cryptyc_solver::limits::MAX_ATTACK_RUNS;

use super::families::{self, Ring};
use super::measure::Invocation;
use super::{Bench, find_peer, format_duration, format_number, read_case};
use crate::corpus;

fn measure_peak_megabytes(invocation: &Invocation) -> Result<f64, String> {
    invocation.measure_peak_megabytes().ok_or_else(|| "GNU `time` is not on PATH".into())
}

/// Measures process start-up, which every other time includes.
pub fn measure_start(bench: &mut Bench) -> Result<(), String> {
    let [cryptyc_value, baseline] = [bench.build_invocation("--version"), Invocation::new("true")]
        .map(|invocation| format_duration(invocation.measure().seconds));
    bench.add_row("Starting the process, as `cryptyc --version`", cryptyc_value, format!("`true`: {baseline}"), None);
    Ok(())
}

pub fn measure_large_ring(bench: &mut Bench) -> Result<(), String> {
    let measure = |parties| {
        bench.time_check(&bench.write_file("ring.cry", &Ring { parties, is_safe: true }.to_cryptyc()), "proved")
    };
    let (small, large) = (measure(2)?, measure(10)?);
    let comparison = format!("{} times the ring of 2", format_number(large / small));
    bench.add_row(
        "Ring of 10: `proved`",
        format_duration(large),
        comparison,
        Some(("at most 1,000 times", large <= 1000.0 * small)),
    );
    Ok(())
}

pub fn measure_elections(bench: &mut Bench) -> Result<(), String> {
    for (process_count, goal, max_seconds) in [(4, "under 1 s", 1.0), (5, "under 30 s and 2 GiB", 30.0)] {
        let path = bench.write_file("election.cry", &families::build_election(process_count));
        let report = bench.run_json_report(&path)?;
        let state_count = report["states"].as_u64().filter(|_| report["verdict"] == "proved");
        let state_count = state_count.ok_or_else(|| format!("the ring of {process_count} is {}", report["verdict"]))?;
        let invocation = bench.build_invocation("check").arg(&path);
        let (seconds, megabytes) = (invocation.measure().seconds, measure_peak_megabytes(&invocation)?);
        bench.add_row(
            format!("Leader election in a ring of {process_count}: `proved`"),
            format!("{}, {} MB", format_duration(seconds), format_number(megabytes)),
            counted_with_commas(state_count as usize, "state"),
            Some((goal, seconds < max_seconds && megabytes < 2048.0)),
        );
    }
    Ok(())
}

pub fn measure_copies(bench: &mut Bench) -> Result<(), String> {
    for (title, directory, name) in
        [("Needham-Schroeder-Lowe", "public-key", "needham-schroeder-lowe"), ("Otway-Rees", "key-server", "otway-rees")]
    {
        for (source, contracts) in
            [(format!("contracts/{name}-contracts"), "with"), (format!("{directory}/{name}"), "without")]
        {
            let measure = |count| {
                let path = bench.write_file(
                    "copies.cry",
                    &families::replicate_protocol(&read_case(&format!("protocols/{source}.cry")).text, count),
                );
                Ok::<_, String>([
                    bench.time_check(&path, "proved")?,
                    measure_peak_megabytes(&bench.build_invocation("check").arg(&path))?,
                ])
            };
            let (small, large) = (measure(100)?, measure(1000)?);
            let growth = [0, 1].map(|index| large[index] / small[index]);
            bench.add_row(
                format!("1,000 renamed {title} in one file, {contracts} contracts"),
                format!("{}, {} MB", format_duration(large[0]), format_number(large[1])),
                format!("{:.1} times the time of 100, {:.1} times the memory", growth[0], growth[1]),
                Some(("at most 12 times", growth.iter().all(|&growth| growth <= 12.0))),
            );
        }
    }
    Ok(())
}

pub fn measure_memory(bench: &mut Bench) -> Result<(), String> {
    let mut sizes = vec![];
    for file in corpus::list_group("classic") {
        sizes.push((measure_peak_megabytes(&bench.build_invocation("check").arg(&file.path))?, file.path));
    }
    let (cryptyc_value, path) = sizes.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).ok_or("no file")?;
    let model = bench.write_file("model.pv", &bench.build_invocation("export --to proverif").arg(path).run().output);
    let peer_value = find_peer("proverif").and_then(|proverif| measure_peak_megabytes(&proverif.arg(model)));
    let comparison = peer_value
        .map_or_else(|reason| reason, |peer_value| format!("ProVerif {} MB on that file", format_number(peer_value)));
    bench.add_row(
        "The most memory for a classic case",
        format!("{} MB", format_number(cryptyc_value)),
        comparison,
        Some(("under 10 MB", cryptyc_value < 10.0)),
    );
    Ok(())
}

pub fn measure_showcase(bench: &mut Bench) -> Result<(), String> {
    for file in corpus::list_files("protocols/showcase") {
        if let Some(expected) = file.get_expected_verdict() {
            let seconds = bench.time_check(&file.path, expected)?;
            bench.add_row(
                format!("`{}`", file.name),
                format_duration(seconds),
                "",
                Some(("a few ms: under 10", seconds < 0.01)),
            );
        }
    }
    Ok(())
}

pub fn measure_exhausted_budget(bench: &mut Bench) -> Result<(), String> {
    let path = corpus::get_root().join("tests/bench/safe-but-unproved.cry");
    let report = bench.run_json_report(&path)?;
    let bounds = report["goals"].as_array().into_iter().flatten().filter_map(|goal| goal["no_attack_within"].as_u64());
    let runs =
        bounds.min().filter(|&runs| runs < MAX_ATTACK_RUNS.into()).ok_or("the search ended before its budget did")?;
    let seconds = bench.time_check(&path, "unproved")?;
    let work = "A safe protocol that stays `unproved`, so that the search spends its whole budget";
    bench.add_row(
        work,
        format_duration(seconds),
        format!("no attack with up to {runs} runs"),
        Some(("under 1 s", seconds < 1.0)),
    );
    Ok(())
}

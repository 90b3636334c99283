//! Measures the wall time and peak memory of processes.

use std::ffi::{OsStr, OsString};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// A measurement repeats until this much time has elapsed, or it has run `MAX_SAMPLES` times.
const SAMPLING_DURATION: Duration = Duration::from_millis(250);
const MAX_SAMPLES: usize = 41;

/// A program with its arguments.
#[derive(Clone, Debug)]
pub struct Invocation(Vec<OsString>);

pub struct Measurement {
    pub status: Option<i32>,
    pub output: String,
    pub seconds: f64,
}

impl Invocation {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self(vec![program.as_ref().into()])
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.0.push(argument.as_ref().into());
        self
    }

    pub fn to_command(&self) -> Command {
        let mut command = Command::new(&self.0[0]);
        command.args(&self.0[1..]).stdin(Stdio::null()).stderr(Stdio::null());
        command
    }

    pub fn run(&self) -> Measurement {
        let (output, seconds) =
            time_call(|| self.to_command().output().unwrap_or_else(|error| panic!("{self:?}: {error}")));
        Measurement { status: output.status.code(), output: String::from_utf8_lossy(&output.stdout).into(), seconds }
    }

    /// Returns the output of one run, with the median time of several.
    pub fn measure(&self) -> Measurement {
        let first = self.run();
        if first.seconds > SAMPLING_DURATION.as_secs_f64() * 4.0 {
            return first;
        }
        Measurement {
            seconds: sample_median(|| time_call(|| self.to_command().stdout(Stdio::null()).status()).1),
            ..first
        }
    }

    /// The peak of resident memory, from GNU `time`.
    pub fn measure_peak_megabytes(&self) -> Option<f64> {
        let mut command = Command::new("time");
        let output = command.args(["-f", "%M"]).args(&self.0).stdout(Stdio::null()).output().ok()?;
        Some(String::from_utf8_lossy(&output.stderr).lines().last()?.parse::<f64>().ok()? / 1024.0)
    }
}

pub fn time_call<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    (work(), start.elapsed().as_secs_f64())
}

/// The median of the times that `once` returns, of which there are at least three.
pub fn sample_median(mut measure_once: impl FnMut() -> f64) -> f64 {
    let start = Instant::now();
    let needs_sample = |count: &usize| *count < 3 || start.elapsed() < SAMPLING_DURATION;
    median((0..MAX_SAMPLES).take_while(needs_sample).map(|_| measure_once()).collect())
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

pub fn geometric_mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}

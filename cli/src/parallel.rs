//! The thread pool. It is created only when there are several files or a search is long.

use std::collections::BTreeMap;
use std::sync::{LazyLock, mpsc};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::interrupt;

/// The stack size of the main thread, so that a file gets the same result on any thread.
pub const STACK_SIZE: usize = 8 << 20;

static POOL: LazyLock<ThreadPool> =
    LazyLock::new(|| ThreadPoolBuilder::new().stack_size(STACK_SIZE).build().expect("threads can be started"));

/// Calls `job` once with each index below `count`, on all cores.
pub fn for_each_index(count: usize, job: &(dyn Fn(usize) + Sync)) {
    POOL.install(|| (0..count).into_par_iter().with_max_len(1).for_each(job));
}

/// Applies `process` to `items` on all cores, and passes the results to `consume` in the order of `items`.
/// SIGINT or an error from `consume` skips the remaining items.
pub fn map_in_order<I: Sync, T: Send>(
    items: &[I],
    process: impl Fn(&I) -> T + Sync,
    mut consume: impl FnMut(T) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    if let [only] = items {
        return consume(process(only));
    }
    let (sender, receiver) = mpsc::channel();
    let process = &process;
    POOL.in_place_scope(|scope| {
        scope.spawn(move |_| {
            let items = items.iter().take_while(|_| !interrupt::was_interrupted()).enumerate();
            // `send` fails once `consume` has failed, which stops the iteration.
            _ = items.par_bridge().try_for_each(|(index, item)| sender.send((index, process(item))).ok());
        });
        let (mut pending, mut next_index) = (BTreeMap::new(), 0);
        for (index, result) in receiver {
            pending.insert(index, result);
            while let Some(result) = pending.remove(&next_index) {
                consume(result)?;
                next_index += 1;
            }
        }
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_arrive_in_input_order_until_consume_fails() {
        let (items, mut results) = (Vec::from_iter(0..1000), vec![]);
        let outcome = map_in_order(
            &items,
            |item| item * 2,
            |result| {
                results.push(result);
                anyhow::ensure!(result < 1000, "stop");
                Ok(())
            },
        );
        assert_eq!(outcome.unwrap_err().to_string(), "stop");
        assert_eq!(results, Vec::from_iter((0..=500).map(|item| item * 2)));
    }
}

//! Records whether a search observed a cancellation. The driver alone cannot tell, since it may be cancelled later.

use std::sync::atomic::{AtomicBool, Ordering};

use cryptyc_solver::{Driver, Progress};

pub struct CancellationRecorder<'a> {
    driver: &'a dyn Driver,
    has_observed_cancellation: AtomicBool,
}

impl<'a> CancellationRecorder<'a> {
    pub fn new(driver: &'a dyn Driver) -> Self {
        Self { driver, has_observed_cancellation: AtomicBool::new(false) }
    }

    pub fn has_observed_cancellation(&self) -> bool {
        self.has_observed_cancellation.load(Ordering::Relaxed)
    }
}

impl Driver for CancellationRecorder<'_> {
    fn for_each(&self, count: usize, job: &(dyn Fn(usize) + Sync)) {
        self.driver.for_each(count, job);
    }

    fn report(&self, progress: Progress) {
        self.driver.report(progress);
    }

    fn is_cancelled(&self) -> bool {
        if self.driver.is_cancelled() {
            self.has_observed_cancellation.store(true, Ordering::Relaxed);
        }
        self.has_observed_cancellation()
    }
}

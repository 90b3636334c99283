//! SIGINT handling. The handler is installed lazily, so that a short check pays nothing for it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::SIGINT;

/// Set by the first SIGINT after initialization. A second SIGINT terminates the process.
static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let flag = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register_conditional_default(SIGINT, flag.clone()).expect("SIGINT can be handled");
    signal_hook::flag::register(SIGINT, flag.clone()).expect("SIGINT can be handled");
    flag
});

/// Makes SIGINT cancel the work instead of terminating the process.
pub fn install_handler() {
    LazyLock::force(&INTERRUPTED);
}

/// Returns true if SIGINT has arrived since `install_handler`.
pub fn was_interrupted() -> bool {
    LazyLock::get(&INTERRUPTED).is_some_and(|flag| flag.load(Ordering::Relaxed))
}

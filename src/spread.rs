//! Sharing work among threads, with no pool: a short command starts only the threads that it has work for.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};

pub static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

/// Hands `take` the result of `work` on each of `jobs`, in order. A single job starts no thread.
///
/// Each thread picks the next job when it is free, so one that the system holds up doesn't hold up the others.
pub fn spread<J: Sync, R: Send>(jobs: &[J], threads: usize, work: impl Fn(&J) -> R + Sync, take: impl FnMut(R) + Send) {
    let (next, queue) = (AtomicUsize::new(0), Mutex::new((0, BTreeMap::new(), take)));
    let run = || {
        loop {
            let at = next.fetch_add(1, Ordering::Relaxed);
            let Some(result) = jobs.get(at).map(&work) else { return };
            let (taken, waiting, take) = &mut *queue.lock().unwrap_or_else(PoisonError::into_inner);
            waiting.insert(at, result);
            while let Some(result) = waiting.remove(taken) {
                take(result);
                *taken += 1;
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..threads.min(jobs.len()) {
            // If the system has no more threads to give, those that we have do the work.
            let _ = std::thread::Builder::new().spawn_scoped(scope, run);
        }
        run();
    });
}

//! Settings of the whole process, which a command may make and a library must not.

/// Prepares threads and memory for work on about this many instructions.
pub fn prepare(instructions: usize) {
    let pool = rayon::ThreadPoolBuilder::new();
    #[cfg(target_os = "linux")]
    let pool = {
        linux::choose_page_size(instructions);
        pool.start_handler(linux::leave_this_processor())
    };
    #[cfg(not(target_os = "linux"))]
    let _ = instructions;
    // Making this thread one of the pool's saves starting another and waking it for every step. If that fails, this
    // thread is in a pool already.
    std::mem::forget(pool.use_current_thread().build());
    // A new thread may be waiting for this very processor.
    std::thread::yield_now();
}

/// These only tune, so their errors do not matter.
#[cfg(target_os = "linux")]
mod linux {
    use rustix::thread::{CpuSet, disable_transparent_huge_pages, sched_getaffinity, sched_getcpu, sched_setaffinity};

    /// Huge pages save a seventh of the time while the system has some at hand. A module past this size takes more
    /// than that, and in a virtual machine each further one can cost 20 ms. They also add an eighth to the peak.
    const MOST_INSTRUCTIONS_IN_HUGE_PAGES: usize = 300_000;

    pub fn choose_page_size(instructions: usize) {
        if instructions > MOST_INSTRUCTIONS_IN_HUGE_PAGES {
            let _ = disable_transparent_huge_pages(true);
        }
    }

    /// What keeps another thread off this one's processor. In a virtual machine Linux takes an idle processor for a busy
    /// one, and wakes a thread beside its waker; in a run of 10 ms it is never moved.
    pub fn leave_this_processor() -> impl Fn(usize) + Send + Sync {
        let taken = sched_getcpu();
        move |_| {
            if let Some(mut allowed) = sched_getaffinity(None).ok().filter(|_| taken < CpuSet::MAX_CPU) {
                allowed.unset(taken);
                let _ = sched_setaffinity(None, &allowed);
            }
        }
    }
}

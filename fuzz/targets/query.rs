#![no_main]

use kubefan::properties::{invariants, query_limits};
use peak_alloc::PeakAlloc;

#[global_allocator]
static ALLOCATOR: PeakAlloc = PeakAlloc;

fn peak_of(job: &mut dyn FnMut()) -> usize {
    let before = ALLOCATOR.current_usage();
    ALLOCATOR.reset_peak_usage();
    job();
    ALLOCATOR.peak_usage().saturating_sub(before)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    invariants::query(input);
    query_limits::check(input, &peak_of);
});

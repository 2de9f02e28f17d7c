//! The search, and its two hooks in libFuzzer.
//!
//! - `depths` counts the levels of each call, and `escape` abandons a run. `runner` joins the two.
//! - `pumping` finds the patterns, `shrinking` shortens them, and `mutation` makes libFuzzer's next input.
//! - `channel` writes to the command.

mod channel;
mod depths;
mod escape;
mod mutation;
mod pumping;
mod runner;
mod shrinking;

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};

use crate::Settings;
use pumping::Search;
use runner::{Runner, Target};

/// The command sees to time and to crashes, and the runner to memory. Counts would reward nothing but length.
const FLAGS: &str = "-timeout=0 -rss_limit_mb=0 -malloc_limit_mb=0 -detect_leaks=0 -verbosity=0 -print_funcs=0 \
    -len_control=50 -handle_segv=0 -handle_bus=0 -handle_abrt=0 -handle_ill=0 -handle_fpe=0 -handle_int=0 \
    -handle_term=0 -handle_xfsz=0 -handle_usr1=0 -handle_usr2=0";

/// So many levels of a call are each a feature of their own.
const REWARDED_LEVELS: u32 = 4;

/// libFuzzer keeps an input that sets a new one of these, as it does for new coverage.
#[unsafe(link_section = "__libfuzzer_extra_counters")]
static FEATURES: Features = Features([const { AtomicU8::new(0) }; 4096]);

#[repr(align(64))]
struct Features([AtomicU8; 4096]);

thread_local! {
    static SEARCH: RefCell<Option<Search>> = const { RefCell::new(None) };
}

type TestOneInput = unsafe extern "C" fn(*const u8, usize) -> c_int;

unsafe extern "C" {
    fn LLVMFuzzerRunDriver(
        count: &mut c_int,
        arguments: &mut *mut *mut c_char,
        test: TestOneInput,
    ) -> c_int;
    fn LLVMFuzzerTestOneInput(input: *const u8, size: usize) -> c_int;
}

/// Searches until the process is killed, or has too little memory left.
pub fn main(target: Target) {
    let settings: Settings =
        serde_json::from_reader(std::io::stdin()).expect("the command writes the settings");
    Runner::with(target, settings, drive);
}

fn drive(runner: Runner, settings: Settings) {
    let corpus = settings.corpus.display();
    // What libFuzzer writes of a slow input must not land among the user's files.
    let own: [String; 3] = [
        format!("-max_len={}", settings.longest_input),
        format!("-artifact_prefix={corpus}-"),
        corpus.to_string(),
    ];
    let words = ["search"]
        .into_iter()
        .chain(FLAGS.split(' '))
        .chain(own.iter().map(String::as_str));
    let mut arguments: Vec<*mut c_char> = words
        .map(|it| CString::new(it).unwrap_or_default().into_raw())
        .collect();
    SEARCH.set(Some(Search::new(runner, settings)));
    // SAFETY: the arguments are C strings that are never freed, and libfuzzer-sys defines the test.
    unsafe {
        LLVMFuzzerRunDriver(
            &mut (arguments.len() as c_int),
            &mut arguments.as_mut_ptr(),
            LLVMFuzzerTestOneInput,
        )
    };
}

fn with_search<T>(work: impl FnOnce(&mut Search) -> T) -> T {
    SEARCH.with_borrow_mut(|it| work(it.as_mut().expect("`main` has set it")))
}

fn test(input: &[u8]) -> Corpus {
    with_search(|search| {
        if !search.explore(input) {
            return Corpus::Reject;
        }
        for (call, levels) in search.runner.depths().levels().filter(|it| it.1 > 1) {
            let feature: u32 = call * REWARDED_LEVELS + levels.min(REWARDED_LEVELS);
            FEATURES.0[feature as usize % FEATURES.0.len()].store(1, Relaxed);
        }
        Corpus::Keep
    })
}

// The hook of libfuzzer-sys would abort at a panic.
fuzz_target!(init: std::panic::set_hook(Box::new(|_| {})), |input: &[u8]| -> Corpus { test(input) });

// Pumping is done here, since libFuzzer does not count what is covered between two tests.
fuzz_mutator!(|buffer: &mut [u8], size: usize, most: usize, _seed: u32| {
    with_search(|search| {
        search.pump(&buffer[..size]);
        mutation::mutate(buffer, size, most, &search.settings)
    })
});

//! The runs on wasm, where a panic ends the instance. `wasm.mjs` then starts another at the next run.

use super::{Case, DEPTHS, line, note_panic, start};
use crate::effects::{RUN, stack_address};

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    safe fn first_slot() -> usize;
    safe fn in_words() -> bool;
    /// How many runs have ended, in all instances.
    safe fn runs_so_far() -> usize;
    fn end_run(line: *const u8, length: usize, has_panicked: bool, ends_case: bool);
}

pub fn main(cases: &'static [Case]) {
    let cases = cases.iter().filter(|(slot, _)| *slot >= first_slot());
    let runs = cases.flat_map(|case| (0..DEPTHS.len()).map(move |input| (*case, input)));
    for ((slot, call), input) in runs.skip(runs_so_far()) {
        let top: usize = stack_address();
        let end = move |has_panicked: bool| {
            let line: String = line(slot, RUN.take(), top);
            // SAFETY: the host only reads these bytes.
            unsafe {
                end_run(
                    line.as_ptr(),
                    line.len(),
                    has_panicked,
                    input + 1 == DEPTHS.len(),
                )
            }
        };
        std::panic::set_hook(Box::new(move |panic| {
            note_panic(panic);
            end(true);
        }));
        RUN.set(start(input as u32, in_words()));
        call(DEPTHS[input]);
        end(false);
    }
}

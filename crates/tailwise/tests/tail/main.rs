//! `Tail` and `jump!`, and the examples of tail calls.

mod calls;
mod chains;
mod jumps;
mod ownership;

#[path = "../support/allocations.rs"]
mod allocations;

#[path = "../../examples/accumulators.rs"]
mod accumulators;
#[path = "../../examples/continuations.rs"]
mod continuations;
#[path = "../../examples/interpreter.rs"]
mod interpreter;
#[path = "../../examples/lexer.rs"]
mod lexer;

#[path = "../../examples/threaded.rs"]
mod threaded;

const MILLION: u64 = 1_000_000;

fn on_small_stack<T: Send>(job: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(64 << 10);
        thread.spawn_scoped(scope, job).unwrap().join().unwrap()
    })
}

#[test]
fn the_accumulators_example_runs() {
    on_small_stack(accumulators::main);
}

#[test]
fn the_continuations_example_runs() {
    on_small_stack(continuations::main);
}

#[test]
fn the_interpreter_example_runs() {
    on_small_stack(interpreter::main);
}

#[test]
fn the_lexer_example_runs() {
    on_small_stack(lexer::main);
}

#[test]
fn the_threaded_example_runs() {
    threaded::main();
}

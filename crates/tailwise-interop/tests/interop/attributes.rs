//! Other attributes, above `#[deep]` and below it.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};

use async_trait::async_trait;
use cached::cached;
use tailwise::deep;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber, instrument};

use crate::stacks::*;

const LEVELS: u64 = 20_000;

fn finish<F: Future>(future: F) -> F::Output {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => output,
        Poll::Pending => panic!("nothing here waits"),
    }
}

/// Counts the spans that have a field `n`, and how many are entered at once.
#[derive(Default)]
struct Spans {
    made: AtomicU64,
    entered: AtomicU64,
    most_entered: AtomicU64,
}

impl Subscriber for Spans {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.fields().field("n").is_some()
    }
    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1 + self.made.fetch_add(1, Relaxed))
    }
    fn enter(&self, _: &Id) {
        self.most_entered
            .fetch_max(1 + self.entered.fetch_add(1, Relaxed), Relaxed);
    }
    fn exit(&self, _: &Id) {
        self.entered.fetch_sub(1, Relaxed);
    }
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &Event<'_>) {}
}

/// Checks that `count` reaches its depth with one span for each call, each inside the last.
pub fn assert_traced(count: impl FnOnce(u64) -> u64 + Send) {
    let spans = Arc::new(Spans::default());
    let reached =
        on_usual_stack(|| tracing::subscriber::with_default(spans.clone(), || count(LEVELS)));
    assert_eq!(reached, LEVELS);
    assert_eq!(
        (spans.made.load(Relaxed), spans.most_entered.load(Relaxed)),
        (LEVELS + 1, LEVELS + 1)
    );
}

/// A module of tests with the attributes in the given order.
macro_rules! in_order {
    ($module:ident, $both:ident) => {
        mod $module {
            use super::*;

            #[test]
            fn instrument_on_a_function() {
                $both!(
                    #[instrument(skip(_other), fields(next = n + 1))]
                    fn count(n: u64, _other: &str) -> u64 {
                        if n == 0 { 0 } else { 1 + count(n - 1, "") }
                    }
                );
                assert_traced(|n| count(n, ""));
            }

            #[test]
            fn instrument_on_an_async_function() {
                $both!(
                    #[instrument]
                    async fn count(n: u64) -> u64 {
                        if n == 0 {
                            0
                        } else {
                            1 + Box::pin(count(n - 1)).await
                        }
                    }
                );
                assert_traced(|n| finish(count(n)));
            }

            #[test]
            fn async_trait_on_a_trait_and_an_impl() {
                $both!(
                    #[async_trait]
                    trait Count: Sync {
                        async fn required(&self, n: u64) -> u64;
                        async fn provided(&self, n: u64) -> u64 {
                            if n == 0 {
                                0
                            } else {
                                1 + self.provided(n - 1).await
                            }
                        }
                    }
                );
                struct Counter;
                $both!(
                    #[async_trait]
                    impl Count for Counter {
                        #[instrument(skip(self))]
                        async fn required(&self, n: u64) -> u64 {
                            if n == 0 {
                                0
                            } else {
                                1 + (self as &dyn Count).required(n - 1).await
                            }
                        }
                    }
                );
                assert_eq!(on_usual_stack(|| finish(Counter.provided(LEVELS))), LEVELS);
                assert_traced(|n| finish(Counter.required(n)));
            }

            #[test]
            fn cached_on_a_function() {
                static RUNS: AtomicU64 = AtomicU64::new(0);
                $both!(
                    #[cached]
                    fn fib(n: u64) -> u64 {
                        RUNS.fetch_add(1, Relaxed);
                        if n < 2 {
                            n
                        } else {
                            fib(n - 1).wrapping_add(fib(n - 2))
                        }
                    }
                );
                let expected = (0..LEVELS)
                    .fold((0u64, 1u64), |(a, b), _| (b, a.wrapping_add(b)))
                    .0;
                assert_eq!(on_usual_stack(|| fib(LEVELS)), expected);
                assert_eq!(RUNS.load(Relaxed), LEVELS + 1);
            }
        }
    };
}

macro_rules! deep_above {
    (#[$other:meta] $($item:tt)*) => { #[deep] #[$other] $($item)* };
}

macro_rules! deep_below {
    (#[$other:meta] $($item:tt)*) => { #[$other] #[deep] $($item)* };
}

in_order!(above, deep_above);
in_order!(below, deep_below);

#[test]
fn on_a_method_under_async_trait_with_a_limit() {
    #[async_trait]
    trait Nest {
        async fn nest(&self, n: u64) -> Result<u64, &'static str>;
    }
    #[async_trait]
    impl Nest for () {
        #[deep(limit = LEVELS, error = "too deep")]
        async fn nest(&self, n: u64) -> Result<u64, &'static str> {
            if n == 1 {
                Ok(1)
            } else {
                Ok(1 + self.nest(n - 1).await?)
            }
        }
    }
    assert_eq!(on_usual_stack(|| finish(().nest(LEVELS))), Ok(LEVELS));
    assert_eq!(
        on_usual_stack(|| finish(().nest(LEVELS + 1))),
        Err("too deep")
    );
}

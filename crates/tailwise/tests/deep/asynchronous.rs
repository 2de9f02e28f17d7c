//! Futures recurse when they are polled and when they are dropped.

use std::error::Error;
use std::fmt::Display;
use std::future::pending;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

use tailwise::deep;
use tokio::task::yield_now;

use crate::stacks::*;

const LEVELS: u64 = 30_000;

type Boxed<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

fn poll<F: Future>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

fn finish<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(output) = poll(future.as_mut()) {
            return output;
        }
    }
}

#[deep]
async fn count(n: u64) -> u64 {
    if n == 0 {
        yield_now().await;
        return 0;
    }
    1 + Box::pin(count(n - 1)).await
}

#[test]
fn polling() {
    assert_eq!(on_small_stack(|| finish(count(LEVELS))), LEVELS);
    assert_eq!(on_usual_stack(|| finish(count(LEVELS))), LEVELS);
}

#[test]
fn cancellation_drops_the_innermost_first() {
    #[deep]
    async fn hang(n: u64) {
        let _local = Noisy(n);
        if n == 0 {
            pending().await
        } else {
            Box::pin(hang(n - 1)).await
        }
    }
    let log = on_usual_stack(|| drops(|| assert!(poll(pin!(hang(LEVELS))).is_pending())));
    assert!(log.into_iter().eq(0..=LEVELS));
}

#[test]
fn a_plain_function_that_returns_a_future() {
    #[deep]
    fn only(n: u64) -> Boxed<'static, u64> {
        Box::pin(async move { if n == 0 { 0 } else { 1 + only(n - 1).await } })
    }
    #[deep]
    fn among_others(n: &u64) -> Boxed<'_, u64> {
        match *n {
            0 => Box::pin(async { 0 }),
            _ => Box::pin(async { 1 + among_others(&(*n - 1)).await }),
        }
    }
    assert_eq!(on_usual_stack(|| finish(only(LEVELS))), LEVELS);
    assert_eq!(on_usual_stack(|| finish(among_others(&LEVELS))), LEVELS);
}

#[test]
fn on_tokio_workers() {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .build()
        .unwrap();
    let tasks: Vec<_> = (0..4)
        .map(|_| runtime.spawn(async { count(LEVELS).await + depth(LEVELS) }))
        .collect();
    for task in tasks {
        assert_eq!(runtime.block_on(task).unwrap(), 2 * LEVELS);
    }
}

#[test]
fn return_types_reach_the_body() {
    #[deep]
    async fn shown(text: &str) -> Result<Box<dyn Display>, Box<dyn Error>> {
        if text.parse::<u8>()? == 0 {
            return Ok(Box::new("zero"));
        }
        Ok(Box::new(1))
    }
    #[deep]
    async fn first(items: &mut [u8]) -> Option<&mut impl Display> {
        items.first_mut()
    }
    #[deep]
    async fn never() -> ! {
        panic!("never")
    }
    #[deep]
    async fn infallible() -> std::convert::Infallible {
        never().await
    }
    assert_eq!(panic_message(|| finish(infallible())), "never");
    assert_eq!(finish(shown("0")).unwrap().to_string(), "zero");
    assert_eq!(finish(first(&mut [3])).unwrap().to_string(), "3");
    assert_eq!(panic_message(|| finish(never())), "never");
}

#[test]
fn a_limit_counts_one_task_at_a_time() {
    #[deep(limit = 10, error = n)]
    async fn nest(n: u64) -> Result<(), u64> {
        yield_now().await;
        if n == 1 {
            Ok(())
        } else {
            Box::pin(nest(n - 1)).await
        }
    }
    #[deep(limit = 10, error = n)]
    fn boxed(n: u64) -> Boxed<'static, Result<(), u64>> {
        Box::pin(async move { if n == 1 { Ok(()) } else { boxed(n - 1).await } })
    }
    let mut waiting = pin!(nest(10));
    for _ in 0..8 {
        assert!(poll(waiting.as_mut()).is_pending());
    }
    assert_eq!((finish(nest(10)), finish(nest(11))), (Ok(()), Err(1)));
    assert_eq!(finish(waiting), Ok(()));
    assert_eq!((finish(boxed(10)), finish(boxed(11))), (Ok(()), Err(1)));
}

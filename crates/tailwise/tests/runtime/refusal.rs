//! When the system gives no more stack.
#![cfg(target_os = "linux")]

use std::pin::Pin;
use std::task::{Context, Waker};

use tailwise::{Deep, deep, grow};

use crate::isolation::*;
use crate::stacks::*;

#[test]
fn a_pinned_future_is_dropped_in_place() {
    #[deep]
    async fn wait(n: u64) {
        let _held = Noisy(n);
        match n {
            0 => std::future::pending().await,
            _ => Box::pin(wait(n - 1)).await,
        }
    }
    isolate(|| {
        let mut future: Pin<Box<dyn Future<Output = ()> + Send>> = Box::pin(wait(3));
        let mut context = Context::from_waker(Waker::noop());
        assert!(future.as_mut().poll(&mut context).is_pending());
        on_small_stack(|| {
            allow_only("VmSize", MIB / 2);
            assert!(panic_message(|| depth(DEPTH)).starts_with("the system refused"));
            assert_eq!(drops(|| drop(future)), [0, 1, 2, 3]);
        });
    });
}

#[test]
fn every_other_destructor_runs_too() {
    #[derive(deep::Drop)]
    struct Derived(Vec<Noisy>, Option<Box<Derived>>);
    struct ByHand(u64);
    impl Drop for ByHand {
        #[deep]
        fn drop(&mut self) {
            drop(Noisy(self.0));
        }
    }
    isolate(|| {
        on_small_stack(|| {
            allow_only("VmSize", MIB / 2);
            let list = Derived(vec![Noisy(1)], Some(Derived(vec![Noisy(2)], None).into()));
            assert!(list.1.is_some());
            let values = (list, ByHand(3), Deep::new(Noisy(4)));
            assert_eq!(drops(|| drop(values)), [1, 2, 3, 4]);
            assert_eq!(grow(|| depth(10)), 10);
        });
    });
}

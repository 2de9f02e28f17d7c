//! Values of 100 KB to 1 MB: whatever thread the plain code survives, the attributes do too.
#![cfg(debug_assertions)]

use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Waker};

use tailwise::Deep;

use crate::stacks::*;

/// The stack that `job` uses, as far as its calls of the probe show.
fn plain_need(job: fn()) -> usize {
    on_huge_stack(|| {
        let top = here();
        LOWEST.set(top);
        black_box(job)();
        top - LOWEST.get()
    })
}

thread_local!(static LOWEST: std::cell::Cell<usize> = const { std::cell::Cell::new(0) });

#[inline(never)]
fn here() -> usize {
    let local = 0u8;
    let address = black_box(&raw const local).addr();
    LOWEST.set(LOWEST.get().min(address));
    address
}

/// Runs each job of the other modules on a thread that has just enough for the plain one.
macro_rules! survives {
    ($job:ident in $($module:ident),+) => {
        #[test]
        fn $job() {
            const SPARE: usize = 64 << 10;
            $(
                on_thread(plain_need(plain::$job::<100_000>) + SPARE, $module::$job::<100_000>);
                on_thread(plain_need(plain::$job::<1_000_000>) + SPARE, $module::$job::<1_000_000>);
            )+
        }
    };
}

macro_rules! subjects {
    ($module:ident, $(#[$attribute:meta])?, $(#[$derive:meta])?) => {
        #[allow(dead_code)]
        mod $module {
            use super::*;

            $(#[$attribute])?
            fn mark<const N: usize>(n: usize, mut grid: [u8; N]) -> [u8; N] {
                here();
                grid[n] += 1;
                if n == 0 { grid } else { mark(n - 1, grid) }
            }

            pub fn copied<const N: usize>() {
                assert_eq!(mark(1, [0; N])[..3], [1, 1, 0]);
            }

            struct Grid<const N: usize>([u8; N], Noisy);

            impl<const N: usize> Grid<N> {
                $(#[$attribute])?
                fn pass(self, n: u64, _first: Noisy, _: &mut u8) -> u8 {
                    here();
                    if n == 0 { self.0[0] } else { self.pass(n - 1, Noisy(n), &mut 0) }
                }
            }

            pub fn owned<const N: usize>() {
                let order = drops(|| assert_eq!(Grid([3; N], Noisy(9)).pass(3, Noisy(4), &mut 0), 3));
                assert_eq!(order, [1, 9, 2, 3, 4]);
            }

            $(#[$attribute])?
            fn make<const N: usize>(n: u8) -> [u8; N] {
                here();
                if n == 0 { [1; N] } else { make(n - 1) }
            }

            pub fn returned<const N: usize>() {
                assert_eq!(make::<N>(2)[N - 1], 1);
            }

            $(#[$attribute])?
            async fn wait<const N: usize>(n: u8, grid: [u8; N]) -> u8 {
                here();
                if n == 0 { grid[0] } else { Box::pin(wait(n - 1, grid)).await }
            }

            pub fn awaited<const N: usize>() {
                let mut context = Context::from_waker(Waker::noop());
                assert!(pin!(wait(2, [1; N])).poll(&mut context).is_ready());
            }

            struct Probe;

            impl Clone for Probe {
                fn clone(&self) -> Self {
                    here();
                    Self
                }
            }

            $(#[$derive])?
            struct Node<const N: usize>([u8; N], Probe, Option<Box<Self>>);

            pub fn derived<const N: usize>() {
                let node = |next| Some(Box::new(Node([1; N], Probe, next)));
                let list = tailwise::grow(|| node(node(node(None))));
                assert_eq!(list.clone().unwrap().0[0], 1);
            }
        }
    };
}

subjects!(plain, , #[derive(Clone)]);
subjects!(guarded, #[tailwise::deep], #[derive(tailwise::deep::Clone, tailwise::deep::Drop)]);
subjects!(grown, #[tailwise::grow], #[derive(Clone)]);

survives!(copied in guarded, grown);
survives!(owned in guarded, grown);
survives!(returned in guarded, grown);
survives!(awaited in guarded, grown);
survives!(derived in guarded);

#[test]
fn the_wrapper() {
    const N: usize = 1_000_000;
    let value = on_huge_stack(|| Box::new(Deep::new([1u8; N])));
    // One copy, for the clone itself.
    on_thread(N + (64 << 10), || assert!(Deep::clone(&value) == *value));
}

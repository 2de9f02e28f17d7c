//! Destructors, and code that runs during a panic.

use std::cell::OnceCell;
use std::hint::black_box;
use std::rc::Rc;

use tailwise::{Deep, deep, set_stack_limit};

use crate::isolation::*;
use crate::stacks::*;

#[test]
fn destructors_and_the_cleanup_after_a_panic_pass_the_limit() {
    struct Cleanup;
    impl Drop for Cleanup {
        fn drop(&mut self) {
            fill(200, &mut 0);
        }
    }
    #[deep]
    fn runaway(argument: Noisy, is_first: bool) {
        let _cleanup = is_first.then(|| Cleanup);
        let mut frame = [1u8; FRAME];
        runaway(Noisy(argument.0 + 1), false);
        black_box(&mut frame);
    }
    #[derive(deep::Drop)]
    struct Derived(Option<Box<Derived>>);
    struct ByHand(Option<Box<ByHand>>);
    #[deep]
    impl Drop for ByHand {
        fn drop(&mut self) {
            self.0.take();
        }
    }
    struct Wrapped(#[expect(dead_code)] Option<Deep<Box<Wrapped>>>);

    isolate(|| {
        set_stack_limit(5 * MIB);
        // The argument of the call that was refused is dropped too.
        let log = drops(|| runaway(Noisy(0), true));
        assert!(
            log.len() > 10 && log.iter().copied().eq((0..log.len() as u64).rev()),
            "{log:?}"
        );
        drop((0..DEPTH).fold(Derived(None), |next, _| Derived(Some(Box::new(next)))));
        drop((0..DEPTH).fold(ByHand(None), |next, _| ByHand(Some(Box::new(next)))));
        drop((0..DEPTH).fold(Wrapped(None), |next, _| {
            Wrapped(Some(Deep::new(Box::new(next))))
        }));
        assert!(panic_message(|| fill(200, &mut 0)).contains("stack limit"));
    });
}

struct List<T>(Option<Box<List<T>>>, T);

/// rustc names this method in another way than one in the type's own module.
mod elsewhere {
    impl<T> Drop for super::List<T> {
        #[tailwise::deep]
        fn drop(&mut self) {
            self.0.take();
        }
    }
}

fn list<T>(item: fn() -> T) -> List<T> {
    (0..DEPTH).fold(List(None, item()), |next, _| {
        List(Some(Box::new(next)), item())
    })
}

#[test]
fn so_does_what_a_deep_destructor_calls() {
    struct Calls;
    impl Drop for Calls {
        fn drop(&mut self) {
            depth(20);
        }
    }
    #[deep]
    mod mixed {
        pub struct Node(pub Option<Box<Node>>);
        impl Drop for Node {
            fn drop(&mut self) {
                self.clear(3);
            }
        }
        impl Node {
            fn clear(&mut self, detours: u8) {
                match detours {
                    0 => self.0 = None,
                    _ => self.clear(detours - 1),
                }
            }
        }
    }
    isolate(|| {
        for limit in [0, MIB, 5 * MIB] {
            set_stack_limit(limit);
            drop(list(|| Calls));
            drop((0..DEPTH).fold(mixed::Node(None), |next, _| {
                mixed::Node(Some(Box::new(next)))
            }));
        }
    });
}

#[test]
fn no_other_method_named_drop_is_exempt() {
    struct Piece(u64);
    impl Piece {
        #[deep]
        fn drop(&mut self) {
            self.0 += 1;
            Piece::drop(self);
            black_box(self);
        }
    }
    impl std::ops::Drop for Piece {
        fn drop(&mut self) {}
    }
    trait Drop {
        fn drop(&mut self);
    }
    #[deep]
    impl Drop for u64 {
        fn drop(&mut self) {
            *self += 1;
            Drop::drop(self);
            black_box(self);
        }
    }
    isolate(|| {
        set_stack_limit(8 * MIB);
        for message in [
            panic_message(|| Piece::drop(&mut Piece(0))),
            panic_message(|| Drop::drop(&mut 0)),
        ] {
            assert!(message.contains("::drop` passed"), "{message}");
        }
    });
}

#[test]
fn nor_is_runaway_recursion_below_a_destructor() {
    struct Starts;
    #[deep]
    impl Drop for Starts {
        fn drop(&mut self) {
            fill(usize::MAX, &mut 0);
        }
    }
    isolate(|| {
        set_stack_limit(8 * MIB);
        let message = on_small_stack(|| panic_message(|| drop(Starts)));
        assert!(message.contains("::fill` passed"), "{message}");
    });
}

fn assert_aborts(name: &str, test: impl FnOnce() + Send) {
    let limited = || {
        set_stack_limit(8 * MIB);
        test();
    };
    let output = isolate_behind(&[], limited).expect("the process has aborted");
    let stderr = String::from_utf8_lossy(&output.stderr);
    let last = stderr.rsplit("aborting during a panic: ").next().unwrap();
    assert!(!output.status.success() && output.stdout.len() < 100);
    assert!(last.starts_with("recursion in `"), "{last:.300}");
    assert!(
        last.contains(&format!("{name}` passed the stack limit of 8 MiB")),
        "{last}"
    );
}

#[test]
fn a_cycle_in_a_panics_message_aborts_by_name() {
    #[derive(deep::Debug)]
    struct Node(OnceCell<Rc<Node>>);
    assert_aborts("Node as core::fmt::Debug>::fmt", || {
        let node = Rc::new(Node(OnceCell::new()));
        node.0.set(node.clone()).unwrap();
        panic!("expected a leaf, got {node:?}");
    });
}

#[test]
fn so_do_runaway_frames_during_the_cleanup() {
    #[tailwise::cps]
    fn runaway(n: u64) -> u64 {
        runaway(n + 1) + n
    }
    struct Cleanup;
    impl Drop for Cleanup {
        fn drop(&mut self) {
            std::hint::black_box(runaway(0));
        }
    }
    assert_aborts("runaway", || {
        let _cleanup = Cleanup;
        panic!("first");
    });
}

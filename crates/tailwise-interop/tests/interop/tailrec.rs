//! `#[tailrec]` beside other attribute macros, and in crates unlike this one.

use async_trait::async_trait;
use tailwise::tailrec;
use tracing::instrument;

use crate::consumers::{With, assert_prints, run};

#[test]
fn every_edition_without_std() {
    for edition in ["2015", "2018", "2021", "2024"] {
        assert_prints(
            &run("tailrec", edition, With::Alloc),
            "500000 500000 500000 true",
        );
    }
}

#[test]
fn the_edition_decides_which_temporaries_are_held() {
    assert_prints(&run("if_let", "2024", With::Std), "0");
    let errors = String::from_utf8(run("if_let", "2021", With::Std).stderr).unwrap();
    assert_eq!(errors.matches("is still held at this call").count(), 4);
    assert!(errors.contains("due to 4 previous errors"), "{errors}");
}

#[test]
fn with_other_attributes() {
    #[must_use]
    #[cfg_attr(test, tailrec)]
    #[inline]
    #[instrument]
    fn traced_once(n: u64) -> u64 {
        if n == 0 { 7 } else { traced_once(n - 1) }
    }
    #[tailrec]
    #[cached::cached]
    fn remembered(n: u64) -> u64 {
        if n == 0 { 8 } else { remembered(n - 1) }
    }
    assert_eq!((traced_once(1_000_000), remembered(1_000_000)), (7, 8));
}

#[test]
fn above_async_trait() {
    #[async_trait]
    trait Rally: Sync {
        async fn alone(&self, n: u64) -> u64;
        async fn ping(&self, n: u64) -> u64;
        async fn pong(&self, n: u64) -> u64;
    }
    #[tailrec]
    #[async_trait]
    impl Rally for u64 {
        async fn alone(&self, n: u64) -> u64 {
            if n == 0 {
                self.ping(1_000_000).await
            } else {
                self.alone(n - 1).await
            }
        }

        async fn ping(&self, n: u64) -> u64 {
            if n == 0 {
                *self
            } else {
                self.pong(n - 1).await
            }
        }

        async fn pong(&self, n: u64) -> u64 {
            self.ping(n).await
        }
    }
    let mut context = std::task::Context::from_waker(std::task::Waker::noop());
    assert_eq!(
        9.alone(1_000_000).as_mut().poll(&mut context),
        std::task::Poll::Ready(9)
    );
}

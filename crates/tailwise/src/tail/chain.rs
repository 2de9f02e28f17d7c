//! Continuations that wait for a result, each with types of its own.
//!
//! `a.and_then(f).and_then(g)` is a list that leads inwards: `g`'s link holds `f`'s, which holds
//! `a`. Running takes the list apart onto a stack, and dropping unlinks it, both in a loop.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::marker::PhantomData;
use core::ptr::NonNull;

use super::{Step, Tail, discard};

/// A link whose continuation returns a `Tail<'a, T>`, and the links inside it.
pub(super) struct Chain<'a, T> {
    outermost: Links<'a>,
    output: PhantomData<fn() -> T>,
}

struct Links<'a>(Option<Box<dyn Link + 'a>>);

/// The links that wait for a result. Each one's continuation gives the source of the one below.
struct Waiting<'a>(Vec<Box<dyn Link + 'a>>);

/// `source.and_then(next)`.
struct AndThen<'a, A, F> {
    /// Empty while a link further in works it out.
    source: Option<Tail<'a, A>>,
    next: Option<F>,
}

/// An [`AndThen`] without its types.
trait Link {
    /// Takes out the links inside this one.
    fn unlink<'link>(&mut self) -> Links<'link>
    where
        Self: 'link;

    /// Makes the source's calls. Returns the link inside, if there is one to run first.
    fn descend<'link>(&mut self) -> Links<'link>
    where
        Self: 'link;

    /// The address of the empty `source`.
    fn source(&mut self) -> NonNull<()>;

    /// Passes the finished source to the continuation, and stores what that returns.
    ///
    /// # Safety
    ///
    /// `into` is a writable `Option<Tail>` of the type that the continuation returns, or of a
    /// supertype.
    unsafe fn finish(&mut self, into: NonNull<()>);
}

impl<'a, T> Chain<'a, T> {
    pub fn new<A: 'a>(source: Tail<'a, A>, next: impl FnOnce(A) -> Tail<'a, T> + 'a) -> Self {
        let link: Box<dyn Link + 'a> = Box::new(AndThen {
            source: Some(source),
            next: Some(next),
        });
        Self {
            outermost: Links(Some(link)),
            output: PhantomData,
        }
    }

    pub fn run(mut self) -> T {
        let mut waiting: Waiting<'a> = Waiting(Vec::new());
        loop {
            let mut rest: Option<Tail<'a, T>> = None;
            waiting.0.extend(self.outermost.0.take());
            // SAFETY: the outermost link returns a `Tail<'a, T>`, which `new` checked.
            unsafe { waiting.finish(NonNull::from(&mut rest).cast()) };
            match rest.expect("the outermost link has finished").bounce() {
                Ok(value) => return value,
                Err(chain) => self = chain,
            }
        }
    }
}

impl Waiting<'_> {
    /// Runs every link.
    ///
    /// # Safety
    ///
    /// `output` suits the bottom link, as [`Link::finish`] asks.
    unsafe fn finish(&mut self, output: NonNull<()>) {
        while let Some(mut link) = self.0.pop() {
            match link.descend().0.take() {
                Some(inner) => self.0.extend([link, inner]),
                None => {
                    let below: Option<NonNull<()>> = self.0.last_mut().map(|link| link.source());
                    // SAFETY: the link came out of the source of the one below, so it returns that
                    // type. The caller vouches for the bottom one.
                    unsafe { link.finish(below.unwrap_or(output)) };
                }
            }
        }
    }
}

impl<'a, A, B, F: FnOnce(A) -> Tail<'a, B>> Link for AndThen<'a, A, F> {
    fn unlink<'link>(&mut self) -> Links<'link>
    where
        Self: 'link,
    {
        match &mut self.source {
            Some(Tail(Step::Then(chain))) => Links(chain.outermost.0.take().map(|link| link as _)),
            _ => Links(None),
        }
    }

    fn descend<'link>(&mut self) -> Links<'link>
    where
        Self: 'link,
    {
        match self.source.take().expect("a source is there").bounce() {
            Ok(value) => {
                self.source = Some(Tail::done(value));
                Links(None)
            }
            Err(chain) => chain.outermost,
        }
    }

    fn source(&mut self) -> NonNull<()> {
        NonNull::from(&mut self.source).cast()
    }

    unsafe fn finish(&mut self, into: NonNull<()>) {
        let (Some(Tail(Step::Done(value))), Some(next)) = (self.source.take(), self.next.take())
        else {
            unreachable!("a link finishes once, after its source");
        };
        let rest: Option<Tail<'a, B>> = Some(next(value));
        // SAFETY: the caller's promise.
        unsafe { into.cast::<Option<Tail<'a, B>>>().write(rest) };
    }
}

impl<A, F> Drop for AndThen<'_, A, F> {
    fn drop(&mut self) {
        if let Some(next) = self.next.take() {
            discard(next);
        }
    }
}

impl Drop for Links<'_> {
    #[inline]
    fn drop(&mut self) {
        while let Some(mut link) = self.0.take() {
            // Should the link's captures panic, this local drops the rest.
            let mut rest: Links<'_> = link.unlink();
            drop(link);
            self.0 = rest.0.take();
        }
    }
}

impl Drop for Waiting<'_> {
    /// After a panic the innermost continuation goes first, as frames on a stack would.
    fn drop(&mut self) {
        self.0.reverse();
    }
}

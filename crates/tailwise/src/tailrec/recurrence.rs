//! Runs a recurrence's body upwards, for just the arguments that the plain function would reach.

#[cfg(feature = "alloc")]
use {crate::stack::apart, alloc::vec::Vec};

/// The bytes of the largest window that stands on the stack. The plain function may hold far fewer results.
const LARGEST_ON_STACK: usize = 4096;

/// What is known of a recurrence whose largest offset is `WIDTH` strides.
pub struct Recurrence<const WIDTH: usize> {
    /// The base cases are a range that ends here, and that no call from above passes over.
    pub last_base: i128,
    /// Every offset is a multiple of this.
    pub stride: usize,
    /// The offsets of the calls, in strides.
    pub offsets: &'static [usize],
    /// The distances below the argument, in strides and in order, that no chain of calls has.
    pub skipped: &'static [usize],
    /// False if the calls go to a namesake, so that the body only has to run once.
    pub is_recursive: bool,
}

impl<const WIDTH: usize> Recurrence<WIDTH> {
    /// `body` is given an argument, and the results for those below it, nearest first.
    #[inline(always)]
    pub fn tabulate<N: Counter, T: Clone>(&self, n: N, body: impl FnMut(N, &[T]) -> T) -> T {
        #[cfg(feature = "alloc")]
        if const { size_of::<T>() > LARGEST_ON_STACK / WIDTH } {
            return self.with_vector(n, body);
        }
        const {
            assert!(
                cfg!(feature = "alloc") || size_of::<T>() <= LARGEST_ON_STACK / WIDTH,
                "`tabulate` keeps over 4 KiB of earlier results on the heap, which needs tailwise's `alloc` feature"
            );
        }
        self.with_array(n, body)
    }

    // In a debug build, an inlined function takes its room in the frame whether it runs or not.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn with_array<N: Counter, T: Clone>(&self, n: N, mut body: impl FnMut(N, &[T]) -> T) -> T {
        let Some(start) = self.start(n) else {
            return body(n, &[]);
        };
        let filler: T = body(start.argument(start.lowest_read), &[]);
        let mut window: [T; WIDTH] = core::array::from_fn(|_| filler.clone());
        self.climb(&start, n, &mut window, &mut body)
    }

    #[cfg(feature = "alloc")]
    #[inline(never)]
    fn with_vector<N: Counter, T: Clone>(&self, n: N, mut body: impl FnMut(N, &[T]) -> T) -> T {
        let Some(start) = self.start(n) else {
            return body(n, &[]);
        };
        let mut window: Vec<T> = filled(WIDTH, || body(start.argument(start.lowest_read), &[]));
        apart(|| self.climb(&start, n, &mut window, &mut body))
    }

    /// `None` if the body only has to run once.
    #[inline(always)]
    fn start<N: Counter>(&self, n: N) -> Option<Start<N>> {
        let last_base: N = N::from_literal(self.last_base);
        if n <= last_base || !self.is_recursive {
            return None;
        }
        let beyond_first: u128 = n.distance_from(last_base) - 1;
        let distance: u128 = beyond_first / self.stride as u128;
        Some(Start {
            first: last_base.moved(1 + (beyond_first % self.stride as u128) as isize),
            distance,
            stride: self.stride,
            lowest_read: (0..WIDTH).rfind(|&place| self.is_read(distance, place))?,
        })
    }

    /// `window` is full of the lowest result that is read, which stays in the places that no call reads.
    #[inline(always)]
    fn add_bases<N: Counter, T>(
        &self,
        start: &Start<N>,
        window: &mut [T],
        body: &mut impl FnMut(N, &[T]) -> T,
    ) {
        for place in (0..start.lowest_read).rev() {
            if self.is_read(start.distance, place) {
                window[place] = body(start.argument(place), &[]);
            }
        }
    }

    /// Inlined, all runs of the body start from one frame, and `cargo tailwise growth` sees that none is in another.
    #[inline(always)]
    fn climb<N: Counter, T>(
        &self,
        start: &Start<N>,
        n: N,
        window: &mut [T],
        body: &mut impl FnMut(N, &[T]) -> T,
    ) -> T {
        self.add_bases(start, window, body);
        let mut current: N = start.first;
        loop {
            if self.is_reached(n.distance_from(current) / self.stride as u128) {
                let mut value: T = body(current, window);
                if current >= n {
                    return value;
                }
                core::mem::swap(&mut window[WIDTH - 1], &mut value);
            }
            for index in (1..WIDTH).rev() {
                window.swap(index, index - 1);
            }
            current = current.moved(self.stride as isize);
        }
    }

    /// Whether some call reads this place of the first window, which ends `distance` strides below.
    #[inline(always)]
    fn is_read(&self, distance: u128, place: usize) -> bool {
        let caller = |offset: &usize| distance.checked_sub(offset.checked_sub(place + 1)? as u128);
        (self.offsets.iter().filter_map(caller)).any(|caller| self.is_reached(caller))
    }

    #[inline(always)]
    fn is_reached(&self, distance: u128) -> bool {
        self.skipped.is_empty()
            || self
                .skipped
                .binary_search_by(|&skipped| (skipped as u128).cmp(&distance))
                .is_err()
    }
}

/// Where the way up begins.
struct Start<N> {
    /// The lowest argument that is no base case, and how many strides it is below the function's.
    first: N,
    distance: u128,
    stride: usize,
    /// The last place of the first window that some call reads.
    lowest_read: usize,
}

impl<N: Counter> Start<N> {
    #[inline(always)]
    fn argument(&self, place: usize) -> N {
        self.first.moved(-(((place + 1) * self.stride) as isize))
    }
}

/// Keeps the copies that a debug build makes out of the caller's frame.
#[cfg(feature = "alloc")]
#[inline(never)]
fn filled<T: Clone>(length: usize, make: impl FnOnce() -> T) -> Vec<T> {
    let mut window: Vec<T> = Vec::with_capacity(length);
    window.push(make());
    while window.len() < length {
        window.push(window[0].clone());
    }
    window
}

/// The result of the call that is `offset` strides below.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub fn earlier<T: Clone>(window: &[T], offset: usize) -> T {
    match window.get(offset - 1) {
        Some(value) => value.clone(),
        None => panic!("the argument is below the base cases, so this recursion would never end"),
    }
}

/// A parameter that can count down.
#[diagnostic::on_unimplemented(
    message = "`tabulate` needs a primitive integer to count down, and this parameter is `{Self}`",
    note = "use `#[deep]`, which grows the stack, or `#[cps]`, which continues on the heap"
)]
pub trait Counter: Copy + PartialOrd {
    fn from_literal(value: i128) -> Self;

    fn distance_from(self, lower: Self) -> u128;

    fn moved(self, by: isize) -> Self;
}

macro_rules! counters {
    ($($integer:ident)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Counter for $integer {
            #[inline(always)]
            fn from_literal(value: i128) -> Self {
                value as Self
            }

            #[inline(always)]
            fn distance_from(self, lower: Self) -> u128 {
                self.abs_diff(lower) as u128
            }

            #[inline(always)]
            fn moved(self, by: isize) -> Self {
                self.wrapping_add(by as Self)
            }
        }
    )*};
}

counters!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

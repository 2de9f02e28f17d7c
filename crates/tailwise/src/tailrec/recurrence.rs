//! Runs a recurrence's body upwards, for just the arguments that the plain function would reach.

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
    pub fn tabulate<N: Counter, T: Clone>(&self, n: N, mut body: impl FnMut(N, &[T]) -> T) -> T {
        let last_base: N = N::from_literal(self.last_base);
        if n <= last_base || !self.is_recursive {
            return body(n, &[]);
        }
        let beyond_first: u128 = n.distance_from(last_base) - 1;
        let mut current: N = last_base.moved(1 + (beyond_first % self.stride as u128) as isize);
        let mut window: [T; WIDTH] =
            self.base_window(current, beyond_first / self.stride as u128, &mut body);
        loop {
            let is_needed: bool = self.is_reached(n.distance_from(current) / self.stride as u128);
            let value: Option<T> = is_needed.then(|| body(current, &window));
            for index in (1..WIDTH).rev() {
                window.swap(index, index - 1);
            }
            match value {
                Some(value) if current >= n => return value,
                Some(value) => window[0] = value,
                None => {}
            }
            current = current.moved(self.stride as isize);
        }
    }

    /// The results below `first`, the lowest argument that is no base case, which is `distance` strides
    /// below the function's. A place that no call reads holds a copy of another.
    #[inline(always)]
    fn base_window<N: Counter, T: Clone>(
        &self,
        first: N,
        distance: u128,
        body: &mut impl FnMut(N, &[T]) -> T,
    ) -> [T; WIDTH] {
        let mut results: [Option<T>; WIDTH] = [const { None }; WIDTH];
        for below in (1..=WIDTH).rev() {
            let mut callers = self
                .offsets
                .iter()
                .filter_map(|offset| distance.checked_sub(offset.checked_sub(below)? as u128));
            if callers.any(|caller| self.is_reached(caller)) {
                results[below - 1] =
                    Some(body(first.moved(-((below * self.stride) as isize)), &[]));
            }
        }
        let filler: Option<T> = results
            .iter()
            .any(Option::is_none)
            .then(|| results.iter().flatten().next().cloned())
            .flatten();
        results.map(|result| {
            result
                .or_else(|| filler.clone())
                .expect("tailwise: every recurrence reaches a base case")
        })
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

/// The result of the call that is `offset` strides below.
#[inline(always)]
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

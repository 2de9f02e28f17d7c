//! A type may implement a generic trait many times. The arguments of a call then choose the `impl`, even
//! where they would coerce to those of the annotated one.

#[path = "support/stacks.rs"]
mod stacks;

enum Term {
    End,
    Next(u8, Box<Term>),
}

/// `$qualifier`, `$generics` and `$extra` give the method its form.
macro_rules! visitor {
    (
        $(#[$on_impl:meta])? impl $(#[$on_method:meta])?
        [$($qualifier:tt)*] [$($generics:tt)*] $extra:ty
    ) => {
        struct Counter;
        trait Visit<T> {
            $($qualifier)* fn visit $($generics)* (&self, node: &T, seen: u64, extra: $extra) -> u64;
        }
        #[allow(unsafe_op_in_unsafe_fn)]
        impl Visit<Box<Term>> for Counter {
            $($qualifier)* fn visit $($generics)* (&self, node: &Box<Term>, seen: u64, extra: $extra) -> u64 {
                self.visit(&**node, seen + 100, extra)
            }
        }
        impl Visit<u8> for Counter {
            $($qualifier)* fn visit $($generics)* (&self, node: &u8, seen: u64, _: $extra) -> u64 {
                seen + u64::from(*node)
            }
        }
        $(#[$on_impl])?
        #[allow(unsafe_op_in_unsafe_fn)]
        impl Visit<Term> for Counter {
            $(#[$on_method])?
            $($qualifier)* fn visit $($generics)* (&self, node: &Term, seen: u64, extra: $extra) -> u64 {
                match node {
                    Term::End => seen,
                    Term::Next(0, next) => self.visit(&**next, seen + 1, extra),
                    Term::Next(1, next) => Counter.visit(std::convert::identity(&**next), seen + 1, extra),
                    Term::Next(2, next) => self.visit(next, seen, extra),
                    Term::Next(3, next) => self.visit(std::convert::identity(next), seen, extra),
                    Term::Next(4, next) => Counter.visit(std::convert::identity(next), seen, extra),
                    Term::Next(5, next) => Self::visit(self, next, seen, extra),
                    Term::Next(last @ 9, _) => self.visit(last, seen, extra),
                    Term::Next(last, _) => Self::visit(self, last, seen, extra),
                }
            }
        }
        #[allow(unused_unsafe)]
        fn count(term: &Term) -> u64 {
            // SAFETY: no form of `visit` asks for anything.
            unsafe { Counter.visit(term, 0, 0u8) }
        }
    };
}

macro_rules! cases {
    ($($name:ident: { $($form:tt)* })*) => {$(
        #[test]
        fn $name() {
            visitor!($($form)*);
            let tags = [9, 5, 4, 3, 2].into_iter().chain([0, 1].repeat(50_000));
            let term = tags.fold(Term::End, |next, tag| Term::Next(tag, Box::new(next)));
            let term = Box::leak(Box::new(term));
            assert_eq!(stacks::on_small_stack(|| count(term)), 100_409);
        }
    )*};
}

cases! {
    cps: { #[tailwise::cps] impl [] [] u8 }
    cps_generic: { #[tailwise::cps] impl [] [<X>] X }
    cps_impl_trait: { #[tailwise::cps] impl [] [] impl Copy }
    cps_unsafe: { #[tailwise::cps] impl [unsafe] [] u8 }
    tailrec: { #[tailwise::tailrec] impl [] [] u8 }
    tailrec_generic: { #[tailwise::tailrec] impl [] [<X>] X }
    tailrec_impl_trait: { #[tailwise::tailrec] impl [] [] impl Copy }
    tailrec_unsafe: { #[tailwise::tailrec] impl [unsafe] [] u8 }
    tailrec_on_the_method: { impl #[tailwise::tailrec] [] [] u8 }
    tailrec_on_a_generic_method: { impl #[tailwise::tailrec] [] [<X>] X }
}

/// With one `impl`, an argument that only coerces to the parameter is recursion.
macro_rules! coerced {
    ($($name:ident: $(#[$on_impl:meta])? impl $(#[$on_method:meta])?;)*) => {$(
        #[test]
        fn $name() {
            struct Counter;
            trait Visit<T: ?Sized, Label> {
                fn visit(&self, node: &T, label: Label, seen: &mut dyn std::fmt::Write);
            }
            $(#[$on_impl])?
            impl<'a> Visit<Term, &'a [u8]> for Counter {
                $(#[$on_method])?
                fn visit(&self, node: &Term, label: &'a [u8], seen: &mut dyn std::fmt::Write) {
                    write!(seen, "{}", label.len()).unwrap();
                    match node {
                        Term::End => {}
                        Term::Next(0, next) => self.visit(next, b"ab", seen),
                        Term::Next(1, next) => Counter.visit(next, &[], seen),
                        Term::Next(_, next) => Self::visit(self, next, label, seen),
                    }
                }
            }
            let tags = [2, 1, 0].repeat(30_000).into_iter();
            let term = tags.fold(Term::End, |next, tag| Term::Next(tag, Box::new(next)));
            let (term, mut seen) = (Box::leak(Box::new(term)), String::new());
            stacks::on_small_stack(|| Counter.visit(term, &[], &mut seen));
            assert_eq!(seen, format!("0{}", "200".repeat(30_000)));
        }
    )*};
}

coerced! {
    cps_with_one_impl: #[tailwise::cps] impl;
    tailrec_with_one_impl: #[tailwise::tailrec] impl;
    tailrec_on_the_method_of_one_impl: impl #[tailwise::tailrec];
}

/// Neither a callback in the trait's argument nor a variable named `cfg` hides the other `impl`.
macro_rules! with_callbacks {
    ($($name:ident: #[$attribute:meta];)*) => {$(
        #[test]
        fn $name() {
            struct Link<F>(F, Option<Box<Link<F>>>);
            type Size = for<'a> fn(&'a str) -> usize;
            struct Counter;
            trait Visit<T> {
                fn visit<'c>(&self, node: &'c T, cfg: usize, each: &dyn Fn(&'c str)) -> usize;
            }
            impl Visit<Box<Link<Size>>> for Counter {
                fn visit<'c>(&self, _: &'c Box<Link<Size>>, cfg: usize, _: &dyn Fn(&'c str)) -> usize {
                    cfg + 7
                }
            }
            #[$attribute]
            impl Visit<Link<for<'a> fn(&'a str) -> usize>> for Counter {
                fn visit<'c>(
                    &self,
                    node: &'c Link<for<'a> fn(&'a str) -> usize>,
                    cfg: usize,
                    each: &dyn Fn(&'c str),
                ) -> usize {
                    match &node.1 {
                        None => cfg,
                        Some(next) if next.1.is_none() => self.visit(next, cfg, each),
                        Some(next) => self.visit(&**next, cfg + (node.0)("a"), each),
                    }
                }
            }
            let link = |next| Link(str::len as Size, next);
            let first = (0..=100_000).fold(link(None), |next, _| link(Some(Box::new(next))));
            let first = Box::leak(Box::new(first));
            assert_eq!(stacks::on_small_stack(|| Counter.visit(&*first, 0, &|_| ())), 100_007);
        }
    )*};
}

with_callbacks! {
    cps_with_callbacks: #[tailwise::cps];
    tailrec_with_callbacks: #[tailwise::tailrec];
}

#[test]
fn the_traits_argument_may_be_left_to_inference() {
    struct Counter;
    trait Visit<T> {
        fn visit(&self, node: T) -> u64;
    }
    impl Visit<u8> for Counter {
        fn visit(&self, _: u8) -> u64 {
            7
        }
    }
    #[tailwise::cps]
    impl Visit<u64> for Counter {
        fn visit(&self, n: u64) -> u64 {
            match n {
                0 => <Self as Visit<_>>::visit(self, 0u8),
                _ => 1 + <Self as Visit<_>>::visit(self, n - 1),
            }
        }
    }
    assert_eq!(
        stacks::on_small_stack(|| Counter.visit(100_000u64)),
        100_007
    );
}

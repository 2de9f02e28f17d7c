//! A callee with its arguments. Unlike a tuple, a constructor takes `(machine, machine.value)` as a call does.
#![expect(missing_docs, reason = "generated code alone names them")]

macro_rules! calls {
    ([$($taken:ident)*]) => {};
    ([$($taken:ident)*] $name:ident $argument:ident $($rest:ident)*) => {
        pub struct $name<Callee, $($taken,)* $argument>(pub Callee, $(pub $taken,)* pub $argument);
        calls!([$($taken)* $argument] $($rest)*);
    };
}

calls!([] Call1 A Call2 B Call3 C Call4 D Call5 E Call6 F Call7 G Call8 H Call9 I Call10 J Call11 K Call12 L Call13 M Call14 N Call15 O Call16 P);

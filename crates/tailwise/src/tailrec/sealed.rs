//! What has a table's name once `#[tailrec]` has renamed the table, so that any other use is an error.

use core::marker::PhantomData;
use core::ops::Index;

/// It knows the table's length and no more. Its name is what rustc shows for a use that it does not list.
pub struct TableOnlyForCallsInItsBlock<Table, Scope>(usize, PhantomData<(Table, Scope)>);

/// An array or a slice. With its entry's type, a refused use raises no second error.
pub trait Entries {
    type Entry;
}

impl<T, const N: usize> Entries for [T; N] {
    type Entry = T;
}

impl<T> Entries for [T] {
    type Entry = T;
}

impl<Table: ?Sized + Entries> Entries for &Table {
    type Entry = Table::Entry;
}

/// Nothing implements this.
#[diagnostic::on_unimplemented(
    message = "`#[tailrec]` does not follow this use of the table, so a call through it would stay on the stack",
    label = "this is no `TABLE[index](…)` in one of the block's own functions",
    note = "write the call in that form, outside any macro, in a function that stands directly in the block",
    note = "or put `#[deep]` in the place of `#[tailrec]`; if no call through the table recurses, move it out of the block"
)]
pub trait Followed {}

impl<Table: Entries, Scope, I: Followed> Index<I> for TableOnlyForCallsInItsBlock<Table, Scope> {
    type Output = Table::Entry;

    fn index(&self, _: I) -> &Table::Entry {
        unreachable!()
    }
}

macro_rules! refused {
    ($($method:ident($($index:ty)?))*) => {$(
        pub fn $method<Output>(&self $(, _: $index)?) -> Output
        where
            for<'a> &'a (): Followed,
        {
            unreachable!()
        }
    )*};
}

impl<Table, Scope> TableOnlyForCallsInItsBlock<Table, Scope> {
    pub const fn new(length: usize) -> Self {
        Self(length, PhantomData)
    }

    pub const fn len(&self) -> usize {
        self.0
    }

    pub const fn is_empty(&self) -> bool {
        self.0 == 0
    }

    refused!(as_ptr() as_slice() first() get(impl Sized) get_unchecked(impl Sized) iter() last());
}

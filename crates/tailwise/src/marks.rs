//! The names by which `cargo tailwise check` knows protection in compiled code.
//!
//! A mark is an empty function that says something about its caller. An unoptimised build keeps the
//! call, and that is the build which `check` reads. No mark stands on a path that each level takes.
//!
//! Where no call could say it, a name does:
//!
//! | Name | Meaning |
//! |---|---|
//! | `tailwise_guard`, `tailwise_grow` | Nested in a function that has that protection |
//! | `Guarded`, `Grown`, `Deep` | The protected futures and value, in generics with no instance |
//! | `__cps_NAME`, if it calls into the module `__cps` | A step, which other steps call without nesting |
//! | `tailwise_jump` | A handler's jump. Its call nests only within [`JUMP_WINDOW`] |
//! | `__tailrec_NAME`, `__TailCall…` | The loop of a group, and the arguments of its jumps |
//! | `is_caller`, `Recursive::jumps` | A call that is made only if one is false never goes to the function itself |
//!
//! To add a mark, or to change a name or a meaning, raise the number in [`version_2`]. The command
//! refuses a runtime whose number it does not know.

/// The least stack that is left when a guard lets a call pass.
pub const MARGIN: usize = 640 << 10;

/// The bytes of stack within which handlers call one another directly.
pub const JUMP_WINDOW: usize = if size_of::<usize>() >= 8 {
    16 << 10
} else {
    1 << 10
};
/// How many do so in a row, where the stack pointer cannot be read.
pub const JUMPS_IN_A_ROW: usize = 32;

/// Never called. It is compiled into every build of this crate.
#[inline(never)]
pub fn version_2() {}

/// The caller runs its work where [`MARGIN`] is left. Whatever calls it directly is a guard: that
/// makes its other calls only after it has found as much room.
#[inline]
pub fn switches_for_room() {}

/// The caller runs its work on the large stack. Whatever calls it directly makes its other calls
/// only if it is there already.
#[inline]
pub fn switches_to_large_stack() {}

/// The caller is the `drop` of a type. When the stack is low, it moves out every field that can lead
/// back to that type, but for what it [`leaves_behind`]. So the drop of the fields is guarded too.
#[inline]
pub fn takes_every_way_back() {}

/// The caller is such a `drop`, and may leave values of the types in `Left` on the low stack. A cycle
/// through their drop, which this function seems to make, is not guarded.
#[inline]
pub fn leaves_behind<Left>(_nothing: Option<Left>) {}

/// The caller starts a run of `#[cps]`, whose levels stay on the stack until they have taken so many bytes.
#[inline]
pub fn runs_levels_on_stack(_bytes: usize) {}

/// Whether more than `limit` calls are active, for a limit of any integer type. The caller then
/// returns an error.
///
/// This is the one mark that does work, so that `check` can read `limit` from the call.
#[inline]
pub fn exceeds_limit<N: TryFrom<usize> + PartialOrd>(active: usize, limit: N) -> bool {
    !N::try_from(active).is_ok_and(|active| active <= limit)
}

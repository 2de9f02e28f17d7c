//! The usual cures for a chain that does not fit, the likeliest first.

use tailwise_analysis::graph::{Home, Role as Written};
use tailwise_analysis::stacks::{Chain, Large, Role, SizedBy, Start, Value};
use tailwise_program::units::{grouped, size};

use super::{Thing, ThingKind, crate_of, function_name, in_frame, package_of, thread_local};
use crate::checked::Checked;

/// A frame with so many values of one size is large because of their number.
const MANY_VALUES: u64 = 8;

/// `bytes` are those that the chain needs.
pub fn cure(analysis: &Checked, chain: &Chain, bytes: u64) -> Option<String> {
    let on_heap = |it: Thing| {
        format!(
            "keep the contents of `{}` on the heap, in a `Vec`",
            it.name.unwrap_or_default()
        )
    };
    // A value passes several frames on its way, and one of those may know its name.
    let is_named = |large: &&Large| {
        2 * large.frame >= chain.frames[0].frame
            && in_frame(analysis, large)
                .last()
                .is_some_and(|it| it.name.is_some())
    };
    let largest: Option<&Large> = chain.frames.iter().find(is_named).or(chain.frames.first());
    let smaller: Option<String> =
        (thread_local(analysis, chain).map(on_heap)).or_else(|| smaller_frame(analysis, largest?));
    let larger: Option<String> = chain
        .start
        .as_ref()
        .and_then(|it| larger_stack(analysis, it, bytes));
    let is_small =
        |start: &Start| start.sized_by == SizedBy::Builder && Some(bytes) < analysis.stack_size;
    let cures: [Option<String>; 2] = match chain.start.as_ref().is_some_and(is_small) {
        true => [larger, smaller],
        false => [smaller, larger],
    };
    let shorter: Option<String> = (chain.levels.as_ref()).map(|_| {
        "state the `longest-slice` that is sorted, under `[package.metadata.tailwise]`".to_owned()
    });
    let fewer: Option<String> = (chain.in_cps).map(|_| {
        "set `TAILWISE_CPS_STACK` to fewer bytes, under `[env]` in `.cargo/config.toml`".to_owned()
    });
    [fewer]
        .into_iter()
        .chain(cures)
        .chain([shorter])
        .flatten()
        .reduce(|first, second| format!("{first}; or {second}"))
}

fn smaller_frame(analysis: &Checked, large: &Large) -> Option<String> {
    let (node, function) = (
        &analysis.sized()[large.node],
        function_name(analysis, large.node),
    );
    let is_own = |thing: &Thing| {
        thing
            .place
            .as_ref()
            .is_some_and(|it| analysis.sources.file_at(&it.file).is_some())
    };
    let mut things: Vec<Thing> = in_frame(analysis, large);
    let Some(Value {
        slot,
        parts,
        is_future,
    }) = large
        .value
        .as_ref()
        .filter(|it| 4 * it.slot.bytes * it.slot.count >= large.frame)
    else {
        return split(analysis, large, &function);
    };
    let (core, core_bytes): (Option<&str>, u64) = parts
        .last()
        .map_or((slot.type_name.as_deref(), slot.bytes), |it| {
            (Some(&it.1.type_name), it.1.bytes)
        });
    let is_array: bool = core.is_some_and(|it| it.starts_with('[') || it.starts_with("array$<"));
    let innermost: Thing = things.pop()?;
    let name: String = innermost
        .name
        .as_ref()
        .map_or("that value".to_owned(), |it| format!("`{it}`"));
    Some(
        if slot.count >= MANY_VALUES && !(is_array && 2 * core_bytes > slot.bytes) && !is_future {
            return split(analysis, large, &function);
        } else if analysis.sizes.platform.is_bare_metal {
            is_own(&innermost)
                .then(|| format!("keep {name} in a `static`, and pass a reference"))?
        } else if is_array && is_own(&innermost) {
            format!("make {name} a `Vec` or a boxed slice, and build it with `vec![…]`")
        } else if *is_future {
            "make each large future in a function that is not `async`, which returns it in `Box::pin`".to_owned()
        } else if node.home != Home::Workspace && !is_own(&innermost) {
            format!(
                "give {} smaller values, or boxed ones",
                package_of(analysis, crate_of(node))
            )
        } else if innermost.kind == ThingKind::Field && !is_own(&innermost) {
            format!(
                "`{}` is {}'s: make it in a function of its own that returns it in a `Box`",
                innermost.within, innermost.package
            )
        } else {
            format!("box the large parts of {name}, so that it is never on the stack as a whole")
        },
    )
}

/// A debug build gives each temporary bytes of its own, and so only another function lets them share.
fn split(analysis: &Checked, large: &Large, function: &str) -> Option<String> {
    let id = analysis.sized()[large.node].definition?;
    Some(match analysis.definitions[id].role {
        Written::Derived(item, _) => format!(
            "split `{}`, so that its derive writes smaller functions: give the fields of each variant, or a group of them, a struct of their own",
            analysis.sources[item].name
        ),
        _ => format!("split `{function}` into smaller functions"),
    })
}

fn larger_stack(analysis: &Checked, start: &Start, bytes: u64) -> Option<String> {
    let (platform, enough) = (&analysis.sizes.platform, bytes.checked_next_power_of_two()?);
    Some(match start.role {
        _ if platform.is_bare_metal => {
            format!("leave {} bytes of memory to the stack", grouped(bytes))
        }
        _ if platform.is_wasm => format!("link with `-C link-arg=-zstack-size={enough}`"),
        Role::Main if start.sized_by == SizedBy::Target && platform.is_windows => {
            format!("link with `-C link-arg=/STACK:{enough}`")
        }
        Role::Main => format!(
            "do the work on a thread whose `stack_size` is {}",
            size(enough)
        ),
        Role::Thread => format!("give the thread a `stack_size` of {}", size(enough)),
        Role::Task => format!(
            "give the threads of the executor a stack of {}",
            size(enough)
        ),
        Role::Interrupt | Role::Exported | Role::Public | Role::Callback => return None,
    })
}

//! What a field's type holds, as far as its name tells.

use syn::{GenericArgument, Ident, PathArguments, Type};

use crate::analysis::shapes::{self, bare_type};

const TEXT: &[&str] = &["String", "OsString", "PathBuf", "CString"];

/// These start empty whatever they are to hold. Each comes with its number of type arguments: a
/// hasher or an allocator after those might have no default.
const CONTAINERS: &[(&str, usize)] = &[
    ("Option", 1),
    ("Vec", 1),
    ("VecDeque", 1),
    ("LinkedList", 1),
    ("BTreeSet", 1),
    ("HashSet", 1),
    ("BTreeMap", 2),
    ("HashMap", 2),
    ("OnceCell", 1),
    ("OnceLock", 1),
];

/// These have a default if what they hold has one.
const HOLDERS: &[&str] = &["Box", "Rc", "Arc", "Cell", "RefCell", "Mutex", "RwLock"];

/// The most elements of a tuple that has `Default`.
const LONGEST_TUPLE: usize = 12;

#[derive(Clone, Copy)]
pub(super) struct Holding {
    /// Dropping any value of the type runs no destructor of the user's.
    pub is_quiet: bool,
    /// The type has a `Default`, and dropping that is quiet.
    pub has_empty: bool,
}

impl Holding {
    const PLAIN: Self = Self {
        is_quiet: true,
        has_empty: true,
    };
    const UNKNOWN: Self = Self {
        is_quiet: false,
        has_empty: false,
    };

    pub fn of(kind: &Type) -> Self {
        match bare_type(kind) {
            Type::Reference(reference) => Self {
                is_quiet: true,
                has_empty: is_sequence(&reference.elem),
            },
            Type::Ptr(_) | Type::FnPtr(_) => Self {
                has_empty: false,
                ..Self::PLAIN
            },
            Type::Array(array) => {
                let element: Self = Self::of(&array.elem);
                let is_short: bool = matches!(&array.len, syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(length), .. })
                    if length.base10_parse::<u8>().is_ok_and(|length| length <= 32));
                Self {
                    has_empty: element.has_empty && is_short,
                    ..element
                }
            }
            Type::Slice(slice) => Self {
                has_empty: false,
                ..Self::of(&slice.elem)
            },
            Type::Tuple(tuple) if tuple.elems.len() <= LONGEST_TUPLE => Self::of_all(&tuple.elems),
            other => named(other).map_or(Self::UNKNOWN, |(name, arguments)| {
                Self::of_named(&name, &arguments)
            }),
        }
    }

    fn of_named(name: &str, arguments: &[&Type]) -> Self {
        let contents: Self = Self::of_all(arguments.iter().copied());
        match arguments {
            [] if shapes::is_primitive_name(name) || TEXT.contains(&name) => Self::PLAIN,
            [] if name == "str" => Self {
                has_empty: false,
                ..Self::PLAIN
            },
            [_] if name == "PhantomData" || name == "Weak" => Self::PLAIN,
            [inner] if HOLDERS.contains(&name) => Self {
                has_empty: contents.has_empty || is_sequence(inner),
                ..contents
            },
            _ if CONTAINERS.contains(&(name, arguments.len())) => Self {
                has_empty: true,
                ..contents
            },
            _ => Self::UNKNOWN,
        }
    }

    fn of_all<'a>(kinds: impl IntoIterator<Item = &'a Type>) -> Self {
        kinds
            .into_iter()
            .map(Self::of)
            .fold(Self::PLAIN, |all, one| Self {
                is_quiet: all.is_quiet && one.is_quiet,
                has_empty: all.has_empty && one.has_empty,
            })
    }
}

/// Whether `kind` names `owner` or `Self` anywhere.
pub(super) fn mentions(kind: &Type, owner: &Ident) -> bool {
    shapes::mentions(kind, &owner.to_string()) || shapes::mentions(kind, "Self")
}

/// Whether `kind` is `Option<Box<Owner>>`, `Vec<Owner>` or `Vec<Box<Owner>>`.
pub(super) fn is_link(kind: &Type, owner: &Ident) -> bool {
    let is_owner =
        |kind: &Type| named(kind).is_some_and(|(name, _)| owner == &name || name == "Self");
    let is_boxed = |kind: &Type| inside(kind, "Box").is_some_and(is_owner);
    inside(kind, "Option").is_some_and(is_boxed)
        || inside(kind, "Vec").is_some_and(|element| is_owner(element) || is_boxed(element))
}

fn inside<'a>(kind: &'a Type, outer: &str) -> Option<&'a Type> {
    let (name, arguments): (String, Vec<&Type>) = named(kind)?;
    (name == outer && arguments.len() == 1).then(|| arguments[0])
}

/// Whether it is `str` or a slice.
fn is_sequence(kind: &Type) -> bool {
    matches!(bare_type(kind), Type::Slice(_)) || named(kind).is_some_and(|(name, _)| name == "str")
}

/// The last name in a type's path, and the types among its arguments.
fn named(kind: &Type) -> Option<(String, Vec<&Type>)> {
    let Type::Path(syn::TypePath {
        qself: None, path, ..
    }) = bare_type(kind)
    else {
        return None;
    };
    let last: &syn::PathSegment = path.segments.last()?;
    let arguments: Vec<&Type> = match &last.arguments {
        PathArguments::AngleBracketed(list) => (list.args.iter())
            .filter_map(|argument| match argument {
                GenericArgument::Type(inner) => Some(inner),
                _ => None,
            })
            .collect(),
        _ => Vec::new(),
    };
    Some((last.ident.to_string(), arguments))
}

//! The methods of the workspace's `impl`s, and whether the types of a call fit one.

use tailwise_program::model::types::Type;
use tailwise_program::source::ItemId;

/// What the generic parameters of a body stand for.
pub(super) type Bindings = Vec<(String, Type)>;

/// Stands for a type that was too large to keep. It can be any, so it hides no cycle.
pub(super) fn any_type() -> Type {
    Type::Anonymous("any".to_owned())
}

/// A method's `impl`, or what a derive would have written for it.
pub(super) struct Method {
    pub body: usize,
    /// [`Type::Unknown`] where a macro hides it, which fits every trait and none.
    pub of_trait: Option<Type>,
    pub owner: Type,
    /// The item that `owner` names.
    pub owner_item: Option<ItemId>,
    /// The one that the first argument of the trait names.
    pub argument_item: Option<ItemId>,
    pub parameters: Vec<String>,
    /// A derive may write an inherent method instead, as serde's does under `remote`.
    pub is_derived: bool,
}

impl Method {
    /// Whether it can be a method of that trait, or an inherent one.
    pub fn is_of(&self, of_trait: Option<&Type>) -> bool {
        match (&self.of_trait, of_trait) {
            (Some(Type::Unknown), _) | (None, None) => true,
            (Some(own), Some(given)) => own.name() == given.name() || own.name().starts_with('$'),
            (Some(_), None) => self.is_derived,
            (None, Some(_)) => false,
        }
    }
}

/// What the parameters stand for, if each pattern can become the type beside it.
pub(super) fn bind(mut pairs: Vec<(&Type, &Type)>, parameters: &[String]) -> Option<Bindings> {
    let mut bindings: Bindings = Vec::new();
    while let Some((pattern, given)) = pairs.pop() {
        match (pattern, given) {
            _ if parameters
                .iter()
                .any(|name| pattern.as_parameter() == Some(name)) =>
            {
                match bindings.iter().find(|(name, _)| name == pattern.name()) {
                    Some((_, earlier))
                        if earlier != given && ![earlier, given].contains(&&any_type()) =>
                    {
                        return None;
                    }
                    Some(_) => {}
                    None => bindings.push((pattern.name().to_owned(), given.clone())),
                }
            }
            (Type::Unknown | Type::Member { .. }, _) => {}
            _ if pattern.name().starts_with('$') => {}
            (_, Type::Anonymous(_)) if *given == any_type() => {
                pairs.extend(pattern.parts().into_iter().map(|part| (part, given)));
            }
            (Type::Path(_), Type::Path(_)) if pattern.name() == given.name() => {
                pairs.extend(pattern.arguments().iter().zip(given.arguments()));
            }
            (Type::Built(shape, parts), Type::Built(other, others))
                if shape == other && parts.len() == others.len() =>
            {
                pairs.extend(parts.iter().zip(others));
            }
            _ => return None,
        }
    }
    Some(bindings)
}

//! What a constant operand stands for.

use tailwise_program::model::mir::{Operand, Value};
use tailwise_program::model::types::Type;

use super::{Function, Functions, integer_bits};

/// The value of `16_u32`, `true` or `u8::MAX`.
pub fn literal(text: &str) -> Option<f64> {
    if let Ok(flag) = text.parse::<bool>() {
        return Some(flag.into());
    } else if let Some(number) = text
        .split_once('_')
        .and_then(|it| it.0.parse::<i128>().ok())
    {
        return Some(number as f64);
    }
    let (owner, name): (&str, &str) = text.rsplit_once("::")?;
    let owner: &str = owner.rsplit([' ', ':']).next()?.trim_end_matches('>');
    let (bits, is_signed): (u32, bool) = integer_bits(&Type::named(owner))?;
    let size: f64 = f64::from(bits - u32::from(is_signed)).exp2();
    match name {
        "MAX" => Some(size - 1.0),
        "MIN" => Some(if is_signed { -size } else { 0.0 }),
        _ => None,
    }
}

impl Functions<'_> {
    /// The bodies that can give the constant or the static `text` its value.
    pub fn constant(&self, user: &Function, text: &str) -> Vec<&Function> {
        let text: &str = static_path(text).unwrap_or(text);
        let own: &[Function] = self.constants(user.body.unit);
        if let Some((_, number)) = text.rsplit_once("::promoted[") {
            let is_meant = |it: &&Function| {
                it.body.in_impl == user.body.in_impl
                    && (it.body.names.split_last()).is_some_and(|(last, names)| {
                        *names == user.body.names && last.strip_prefix("promoted[") == Some(number)
                    })
            };
            return own.iter().filter(is_meant).collect();
        }
        let path: Type = Type::parse(text);
        let names: Vec<&str> = path.segments().iter().map(|it| &*it.name).collect();
        let exact = own.iter().filter(|it| {
            it.body.is_constant && it.body.in_impl.is_none() && it.body.names == names
        });
        let exact: Vec<&Function> = exact.collect();
        if matches!(path, Type::Path(_))
            && (!exact.is_empty() || names.len() == 1 || path.is_in_std())
        {
            return exact;
        }
        // An associated constant is named by the place of its `impl`, so all with its last name count.
        let is_meant = |unit: &usize| match &path {
            Type::Path(_) if self.units.iter().any(|it| it.crate_name == names[0]) => {
                self.units[*unit].crate_name == names[0]
            }
            Type::Member {
                of_trait: Some(_), ..
            } => true,
            _ => *unit == user.body.unit,
        };
        let has_name =
            |it: &Function| it.body.is_constant && it.body.function_name() == path.name();
        let units = (0..self.units.len()).filter(is_meant);
        let units = units.filter(|&it| {
            (self.mir.all.constants_of(it).iter()).any(|it| it.function_name() == path.name())
        });
        units
            .flat_map(|it| self.constants(it))
            .filter(|it| has_name(it))
            .collect()
    }

    /// The path of the static or the thread-local that the constant `text` is the address of.
    pub fn static_at<'f>(&'f self, user: &Function, text: &'f str) -> Option<&'f str> {
        if !text.contains("::promoted[") {
            return static_path(text);
        }
        let [promoted] = self.constant(user, text)[..] else {
            return None;
        };
        let is_key: bool = super::pointee(promoted.local_type(0)).name() == "LocalKey";
        promoted.code().statements().find_map(|it| match &it.value {
            Value::Use(Operand::Constant(path)) if is_key => Some(path.as_str()),
            _ => None,
        })
    }
}

fn static_path(text: &str) -> Option<&str> {
    Some(text.strip_prefix("{static ")?.split_once(": ")?.0)
}

#[test]
fn literals_have_their_values() {
    let texts = [
        "16_u32",
        "-5_i32",
        "true",
        "i8::MIN",
        "core::num::<impl u8>::MAX",
        "app::MAX",
        "MAX_DEPTH",
    ];
    let values = [
        Some(16.0),
        Some(-5.0),
        Some(1.0),
        Some(-128.0),
        Some(255.0),
        None,
        None,
    ];
    assert_eq!(texts.map(literal), values);
}

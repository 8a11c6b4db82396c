//! What the libraries that have a profile make of a literal.

use everyfloat::{Context, Float, Format, Profile, Rounded};
use serde_json::{Value, json};

use crate::formats::{code, value_to_json};
use crate::operand::{self, readable};

/// The literal as a library would be handed it: an `f32` if that is exact, and else an `f64`.
pub fn handed_over(text: &str) -> Result<Rounded, String> {
    let single = operand::float(text, Context::new(Format::F32))?;
    if single.flags.is_empty() { Ok(single) } else { operand::float(text, Context::new(Format::F64)) }
}

/// Each result of casting a value, with the profiles that give it.
pub struct Opinions(Vec<(Float, Vec<Profile>)>);

impl Opinions {
    /// The results of casting `value` into `target`, if the profiles disagree.
    pub fn differing(value: Float, target: Format) -> Option<Self> {
        let mut groups = Vec::<(Float, Vec<Profile>)>::new();
        for &profile in Profile::ALL.iter().filter(|profile| profile.has_cast(value.format(), target)) {
            let result = Context::like(profile, target).ok()?.convert(value).value;
            match groups.iter_mut().find(|(other, _)| *other == result) {
                Some((_, profiles)) => profiles.push(profile),
                None => groups.push((result, vec![profile])),
            }
        }
        (groups.len() > 1).then_some(Self(groups))
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(result, profiles)| {
            let names: Vec<_> = profiles.iter().map(|profile| profile.name()).collect();
            format!("{} ({}) in {}", readable(*result), code(*result), names.join(", "))
        })
    }

    pub fn to_json(&self) -> Value {
        let group = |(result, profiles): &(Float, Vec<Profile>)| json!({ "result": value_to_json(*result), "profiles": profiles.iter().map(|it| it.name()).collect::<Value>() });
        self.0.iter().map(group).collect()
    }
}

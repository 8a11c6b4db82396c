//! A scaled format by its name or its file, with the rule that a user has chosen.

use crate::block::{ScaleRule, ScaledFormat};
use crate::error::Result;

/// The scheme with this name, or in the TOML file at this path, with the user's rule for its scales if they gave one.
pub fn scaled_format(name: &str, rule: Option<ScaleRule>) -> Result<ScaledFormat> {
    #[cfg(feature = "toml")]
    let from_file = super::like::read_definition(name)?.map(|text| ScaledFormat::from_toml(&text));
    #[cfg(not(feature = "toml"))]
    let from_file = None;
    let scheme: ScaledFormat = from_file.unwrap_or_else(|| name.parse())?;
    scheme.with_rule(rule.unwrap_or(scheme.rule()))
}

/// The scheme or the plain format that `name` spells or that its file defines. The `rule` is for a scheme alone.
#[cfg(feature = "files")]
pub fn conversion(name: &str, rule: Option<ScaleRule>) -> Result<crate::checkpoint::Conversion> {
    use crate::format::NamedFormat;
    let plain = super::like::read_definition(name)?.map_or_else(|| name.parse(), |text| NamedFormat::from_toml(&text));
    match (scaled_format(name, None), plain) {
        (Ok(_), _) => scaled_format(name, rule).map(Into::into),
        (_, Ok(named)) => Ok(named.format().into()),
        (Err(scheme), Err(plain)) => {
            Err(crate::error::Error::new(scheme.kind(), format!("{scheme}. Nor is it a plain format: {plain}")))
        }
    }
}

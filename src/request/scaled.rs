//! A scaled format, with the parts that a user has changed.

use crate::block::{BlockShape, ScaleRule, ScaledFormat};
use crate::error::Result;
use crate::format::Format;

/// A scheme, with the user's rule for its scales if they gave one.
pub fn scaled_format(scheme: ScaledFormat, rule: Option<ScaleRule>) -> Result<ScaledFormat> {
    scheme.with_rule(rule.unwrap_or(scheme.rule()))
}

/// A scheme with the user's element, and the user's rows and columns of a block, if they gave those.
pub fn reshaped(scheme: ScaledFormat, element: Option<Format>, block: Option<(u32, u32)>) -> Result<ScaledFormat> {
    let block = block.map_or(scheme.block(), |(rows, columns)| BlockShape::Tile { rows, columns });
    let format = ScaledFormat::new(element.unwrap_or(scheme.element()), scheme.scale(), block, scheme.rule())?;
    if scheme.has_tensor_scale() { format.with_tensor_scale() } else { Ok(format) }
}

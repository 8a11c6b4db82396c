//! Reading a scaled format from a TOML file.

use alloc::format;
use alloc::string::String;

use serde::Deserialize;

use super::{BlockShape, ScaleRule, ScaledFormat};
use crate::error::{Error, ErrorKind};
use crate::format::NamedFormat;
use crate::format::file::{Word, from_toml};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SchemeFile {
    #[serde(rename = "name")]
    _name: Option<String>,
    element: String,
    scale: Word<NamedFormat>,
    block: Block,
    rule: Word<ScaleRule>,
    #[serde(default)]
    tensor_scale: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase", expecting = "a block is a length, [rows, columns], \"row\" or \"tensor\"")]
enum Block {
    Tensor,
    Row,
    #[serde(untagged)]
    Length(u32),
    #[serde(untagged)]
    Tile([u32; 2]),
}

impl ScaledFormat {
    /// Reads the text of a scheme's file. An unknown key is an error, and so are parts that do not suit each other.
    ///
    /// ```
    /// let text = "element = 'fp4'\nscale = 'f8E8M0FNU'\nblock = 16\nrule = 'rceil'";
    /// assert_eq!(everyfloat::ScaledFormat::from_toml(text)?.byte_len(1, 16)?, 9);
    /// # Ok::<(), everyfloat::Error>(())
    /// ```
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        let invalid = |cause| Error::new(ErrorKind::InvalidFormat, format!("invalid scheme file: {cause}"));
        let file: SchemeFile = from_toml(text).map_err(invalid)?;
        let block = match file.block {
            Block::Tensor => BlockShape::Tensor,
            Block::Row => BlockShape::Row,
            Block::Length(columns) => BlockShape::Tile { rows: 1, columns },
            Block::Tile([rows, columns]) => BlockShape::Tile { rows, columns },
        };
        let element =
            (file.element != "int8").then(|| file.element.parse().map(|it: NamedFormat| it.format())).transpose()?;
        // The rule `nearest` suits any parts.
        let format = Self::MXINT8.with_rule(ScaleRule::Nearest)?;
        let format = format.with_parts(element, Some(file.scale.0.format()), Some(block))?.with_rule(file.rule.0)?;
        if file.tensor_scale { format.with_tensor_scale() } else { Ok(format) }
    }
}

//! Matching the tensors of two checkpoints, and putting them in the order that people count in.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use crate::checkpoint::safetensors::Dtype;
use crate::checkpoint::scaled::{Weight, Weights};

pub(in crate::checkpoint) struct Pair<'a> {
    pub name: &'a str,
    pub place: Option<String>,
    pub weights: [Option<&'a Weight>; 2],
}

impl<'a> Pair<'a> {
    pub fn comparable(&self) -> Option<[&'a Weight; 2]> {
        let [a, b] = [self.weights[0]?, self.weights[1]?];
        (a.shape() == b.shape() && (a.dtype() == Dtype::C64) == (b.dtype() == Dtype::C64)).then_some([a, b])
    }
}

/// Matches tensors by name. Where a name repeats, their subfolders must match too, or failing that their files.
pub(in crate::checkpoint) fn pair(sides: &[Weights]) -> Vec<Pair<'_>> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for (side, model) in sides.iter().enumerate() {
        let root = model.checkpoint().path();
        let root = if root.is_dir() { root } else { root.parent().unwrap_or(root) };
        for weight in model.weights() {
            let path = model.checkpoint().shards()[weight.shard()].path();
            by_name.entry(weight.name()).or_default().push((side, path.strip_prefix(root).unwrap_or(path), weight));
        }
    }
    let places: [fn(&Path) -> Option<&Path>; 3] = [|_| None, Path::parent, |path| Some(path)];
    let mut pairs = Vec::new();
    for (name, copies) in by_name {
        let tells_apart = |place: &&fn(&Path) -> Option<&Path>| {
            copies.iter().map(|&(side, path, _)| (side, place(path))).collect::<HashSet<_>>().len() == copies.len()
        };
        let place = places.iter().find(tells_apart).expect("a file holds a name once");
        let mut by_place = BTreeMap::<_, [_; 2]>::new();
        for (side, path, weight) in copies {
            by_place.entry(place(path)).or_default()[side] = Some(weight);
        }
        pairs.extend(by_place.into_iter().map(|(place, weights)| {
            let place = place.map(|place| place.display().to_string()).filter(|place| !place.is_empty());
            Pair { name, place, weights }
        }));
    }
    pairs.sort_by_cached_key(|pair| (pair.place.clone(), natural(pair.name)));
    pairs
}

/// A key by which `layer.2` comes before `layer.10`, for numbers of any length.
fn natural(name: &str) -> Vec<(u8, usize, &[u8])> {
    let pieces = name.as_bytes().chunk_by(|x, y| x.is_ascii_digit() && y.is_ascii_digit());
    let keys = pieces.map(|piece| match piece[0] {
        b'0'..=b'9' => {
            let digits = &piece[piece.iter().take_while(|&&digit| digit == b'0').count()..];
            (b'0', digits.len(), digits)
        }
        other => (other, 0, piece),
    });
    keys.collect()
}

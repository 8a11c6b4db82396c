//! Choosing kernels from the properties of the two formats.

use fearless_simd::Level;

use super::kernels::Kernel;
use crate::format::{Conventions, Format, NanFraction};
use crate::scalar::{Context, Subnormals};

/// One kernel, or two.
#[derive(Clone)]
pub(super) struct Route {
    /// A kernel that loses nothing that matters, and whose output is the input of the last.
    pub first: Option<Kernel>,
    pub last: Kernel,
}

#[derive(Clone)]
pub(super) struct Plan {
    pub level: Level,
    /// Kernels made for these formats if there are any, and otherwise the general one.
    pub main: Route,
    /// Whether `main` knows only our own codes for NaNs, and a profile has others.
    pub avoids_nans: bool,
    /// Does a job that `main` declines or avoids. There is none if that cannot happen.
    pub fallback: Option<Route>,
}

impl Plan {
    /// There is none without a level.
    pub fn new(level: Option<Level>, source: Format, context: Context, random_bits: u32) -> Option<Self> {
        let level = level?;
        // An exact cast draws no random bits.
        let random_bits = if random_bits > 0 && context.format().holds(source) { 0 } else { random_bits };
        let (context, conventions) = context.for_source(source);
        // P3109 rounds a negative value before it looks at the sign, and has no -0. The kernels know neither rule.
        let target = context.format();
        let makes_zeros = !target.holds(source) || context.subnormals() != Subnormals::Keep;
        let makes_negative_zero = target.has_negative_zero() && (source.has_negative_zero() || makes_zeros);
        if context.has_extended_reals() && (makes_negative_zero || !target.is_signed()) {
            return None;
        }
        let context = if context.has_extended_reals() { context } else { context.with_profile(None) };
        let only = if random_bits == 0 { Kernel::quick(level, source, context, conventions) } else { None };
        // Most casts need one kernel and nothing else. Copying routes about would double the cost of their plans.
        if let Some(last) = &only
            && !last.may_decline(true)
            && (last.follows_conventions() || !conventions.changes_nans(source, target))
        {
            return Some(Self { level, main: Route { first: None, last: *last }, avoids_nans: false, fallback: None });
        }
        Self::with_fallback(level, source, (context, conventions), random_bits, only)
    }

    /// The plan for a cast that the kernel `only` cannot always do alone, or for which there is no such kernel.
    #[inline(never)]
    fn with_fallback(
        level: Level,
        source: Format,
        (context, conventions): (Context, Conventions),
        random_bits: u32,
        only: Option<Kernel>,
    ) -> Option<Self> {
        let plan = |quick: Option<Route>, first: Option<Kernel>| {
            let avoids_nans = quick.as_ref().is_some_and(|Route { last, .. }| {
                !last.follows_conventions() && conventions.changes_nans(last.source, context.format())
            });
            let middle = first.as_ref().map_or(source, |first| first.target);
            let general = Route { first, last: Kernel::general(middle, context, conventions, random_bits)? };
            Some(match quick {
                Some(main) => Self { level, main, avoids_nans, fallback: Some(general) },
                None => Self { level, main: general, avoids_nans, fallback: None },
            })
        };
        let route = |first, source| Some(Route { first, last: Kernel::quick(level, source, context, conventions)? });
        if random_bits > 0 {
            return plan(None, None);
        }
        if let Some(last) = only {
            return plan(Some(Route { first: None, last }), None);
        }
        // A first step would quiet the NaNs.
        if conventions.nan_fraction == NanFraction::Kept {
            return plan(None, None);
        }
        // Two quick kernels, with an exact step between them, still beat the general one.
        for middle in [Format::BF16, Format::F32] {
            if middle.holds(source)
                && let Some(first) = Kernel::quick(level, source, Context::new(middle), Conventions::STANDARD)
                && !first.may_decline(false)
                && let Some(quick) = route(Some(first), middle)
            {
                return plan(Some(quick), Some(first));
            }
        }
        let quick = Kernel::shorten_to_f32(source, context.format()).and_then(|first| route(Some(first), Format::F32));
        plan(quick, Kernel::shorten(source, context.format()))
    }
}

//! Boxes around windows, and a tree that finds those which a given one meets.
//!
//! The window algebra compares two windows. These rule out thousands at once.

use kerf_dialect::{Expr, ExprKey, Footprint, Span};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Positions this far from their base, and tiles with numbers this large, could wrap around to meet
/// others.
const FAR: u64 = 1 << 62;
const FAR_TILE: u64 = 1 << 15;

/// What the numbers of an [`Interval`] measure.
#[derive(PartialEq, Eq, Hash)]
enum Base {
    /// Positions, counted from this one.
    From(ExprKey),
    /// Positions counted from this one, modulo a stride.
    Residue(ExprKey, u64),
    /// Tiles of this size.
    Tile(ExprKey),
}

/// Numbers the bases in order of first appearance. Only bounds from one table can be compared.
#[derive(Default)]
pub struct Bases(FxHashMap<Base, u32>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Interval {
    base: u32,
    low: i64,
    high: i64,
}

/// Two intervals per dimension, each of which may be unknown.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Bounds(SmallVec<[Option<Interval>; 4]>);

impl Bases {
    pub fn bounds(&mut self, footprint: &Footprint<'_>) -> Bounds {
        let intervals = |span| [self.positions(span), self.class(span)];
        Bounds(footprint.spans.iter().flat_map(intervals).collect())
    }

    fn positions(&mut self, span: &Span<'_>) -> Option<Interval> {
        let (low, high) = span.ends()?;
        let (low, origin) = low.split();
        let high = high.distance_from(&origin).unwrap_or(i64::MAX);
        let base = Base::From(origin.key()?);
        (low.unsigned_abs() < FAR).then(|| self.interval(base, low, high))
    }

    /// Tells interleaved windows apart, and tiles whose size is not known.
    fn class(&mut self, span: &Span<'_>) -> Option<Interval> {
        let (base, class) = match span.stride.constant()? {
            1 if span.size.constant().is_none() => {
                let tile = span.offset.divided_by(&span.size).as_ref().and_then(Expr::constant)?;
                (tile.unsigned_abs() < FAR_TILE || span.offset.cannot_wrap()).then_some(())?;
                (Base::Tile(span.size.key()?), tile)
            }
            -1..=1 => return None,
            stride => {
                let (offset, origin) = span.offset.split();
                (offset.unsigned_abs() < FAR).then_some(())?;
                (Base::Residue(origin.key()?, stride.unsigned_abs()), offset.rem_euclid(stride))
            }
        };
        Some(self.interval(base, class, class))
    }

    fn interval(&mut self, base: Base, low: i64, high: i64) -> Interval {
        let next = self.0.len() as u32;
        Interval { base: *self.0.entry(base).or_insert(next), low, high }
    }
}

impl Bounds {
    /// Whether the windows in the two may share an element.
    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|pair| match pair {
            (Some(a), Some(b)) if a.base == b.base => a.low <= b.high && b.low <= a.high,
            _ => true,
        })
    }

    /// Whether the positions of both are counted from the same place in each dimension.
    pub fn is_comparable(&self, other: &Self) -> bool {
        let base = |interval: &Option<Interval>| interval.map(|interval| interval.base);
        self.0.iter().zip(&other.0).step_by(2).all(|(a, b)| base(a) == base(b))
    }

    /// Grows to hold `other` too.
    pub fn include(&mut self, other: &Self) {
        for (a, b) in self.0.iter_mut().zip(&other.0) {
            let hull = |(a, b): (Interval, Interval)| {
                let (low, high) = (a.low.min(b.low), a.high.max(b.high));
                (a.base == b.base).then_some(Interval { base: a.base, low, high })
            };
            *a = a.zip(*b).and_then(hull);
        }
    }
}

/// Numbered bounds, halved again and again by position.
pub struct Tree {
    hull: Bounds,
    /// The highest number in it.
    highest: usize,
    halves: Option<Box<[Tree; 2]>>,
}

impl Tree {
    /// The tree of one or more `items`.
    pub fn new(items: &mut [(usize, &Bounds)]) -> Self {
        Self::split(items, 0)
    }

    fn split(items: &mut [(usize, &Bounds)], turn: usize) -> Self {
        if let [(number, bounds)] = items {
            return Self { hull: (*bounds).clone(), highest: *number, halves: None };
        }
        let slots = items[0].1.0.len();
        let varies = |slot: &usize| items.iter().any(|item| item.1.0[*slot] != items[0].1.0[*slot]);
        let slot = (turn..turn + slots).map(|slot| slot % slots).find(varies);
        let middle = items.len() / 2;
        items.select_nth_unstable_by_key(middle, |item| (slot.map(|slot| item.1.0[slot]), item.0));
        let (low, high) = items.split_at_mut(middle);
        let halves = [low, high].map(|half| Self::split(half, slot.map_or(0, |slot| slot + 1)));
        let mut hull = halves[0].hull.clone();
        hull.include(&halves[1].hull);
        let highest = halves[0].highest.max(halves[1].highest);
        Self { hull, highest, halves: Some(Box::new(halves)) }
    }

    /// The numbers, from `least` up, of the bounds that meet `bounds`, in no particular order.
    pub fn meeting<'a>(&'a self, bounds: &'a Bounds, least: usize) -> impl Iterator<Item = usize> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            loop {
                let tree = pending.pop()?;
                if tree.highest >= least && tree.hull.meets(bounds) {
                    let Some(halves) = &tree.halves else { return Some(tree.highest) };
                    pending.extend(halves.iter().rev());
                }
            }
        })
    }
}

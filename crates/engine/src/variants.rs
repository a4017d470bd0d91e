//! The compiled forms of a function.

use once_cell::race::OnceBox;
use smallvec::SmallVec;

use crate::invoke::Variant;
use crate::lower::Passing;

pub(crate) type Layouts = SmallVec<[Passing; 8]>;

/// A list that only grows. It has no lock that calls could contend for, or a fork leave held.
#[derive(Default)]
pub(crate) struct Variants(OnceBox<Node>);

struct Node {
    layouts: Layouts,
    variant: Variant,
    rest: Variants,
}

impl Variants {
    fn nodes(&self) -> impl Iterator<Item = &Node> {
        std::iter::successors(self.0.get(), |node| node.rest.0.get())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Variant> {
        self.nodes().map(|node| &node.variant)
    }

    pub fn get(&self, layouts: &[Passing]) -> Option<&Variant> {
        self.nodes().find(|node| *node.layouts == *layouts).map(|node| &node.variant)
    }

    /// Adds `variant` unless another thread was quicker, and gives the one that is listed.
    pub fn insert(&self, layouts: &[Passing], variant: Variant) -> &Variant {
        let mut new =
            Some(Box::new(Node { layouts: layouts.into(), variant, rest: Self::default() }));
        let mut list = self;
        loop {
            new = new.and_then(|node| list.0.set(node).err());
            let node = list.0.get().expect("this thread or another has set it");
            if *node.layouts == *layouts {
                return &node.variant;
            }
            list = &node.rest;
        }
    }
}

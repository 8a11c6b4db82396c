//! Binds each operand's name to the result that it means, with no knowledge of the enclosing operations.
//!
//! A definition holds throughout its region, so that a use may come before it in the text, and the innermost one wins.
//! An operation in custom syntax may declare its regions' arguments in any way it likes, and they may shadow outer
//! names. So every name that it mentions before a region *may be shadowed* inside that region.
//!
//! The scanner reports what it sees in the order of the text; [`Scopes::bind`] then replays that in linear time.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use crate::fold::Map;

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meaning {
    /// Results `first..first + count` of the `site`th operation that the folder knows.
    Results { site: usize, first: u8, count: u8 },
    /// An argument, some other operation's result, or nothing.
    Unknown,
    /// Unknown, if this is a definition at all: `%i = 0` may as well belong to a nested region.
    Tentative,
    /// Possibly an argument of an enclosing operation's region.
    MayBeShadowed,
}

impl Meaning {
    /// The site that `%name#index` comes from, and which of its results it is.
    pub fn result(self, index: usize) -> Option<(usize, usize)> {
        let Self::Results { site, first, count } = self else { return None };
        (index < count.into()).then(|| (site, usize::from(first) + index))
    }

    pub fn may_be_shadowed(self) -> bool {
        self == Self::MayBeShadowed
    }
}

enum Event {
    /// A region begins, with these definitions.
    Enter(Range<usize>),
    Exit,
    /// Braces that turned out to hold no operation.
    Nothing,
    NewOperation,
    Mention(usize),
    OtherUse(usize),
    Use(usize),
}

/// An open pair of braces.
struct Open {
    event: usize,
    first_pending: usize,
    is_region: bool,
    has_mentions: bool,
}

#[derive(Default)]
pub(super) struct Scopes<'a> {
    numbers: Map<&'a str, usize>,
    events: Vec<Event>,
    open: Vec<Open>,
    /// The definitions of the open regions, innermost last.
    pending: Vec<(usize, Meaning)>,
    definitions: Vec<(usize, Meaning)>,
    uses: usize,
}

impl<'a> Scopes<'a> {
    /// Starts with the top level of a file open.
    pub fn new() -> Self {
        let mut scopes = Self::default();
        scopes.open_brace();
        scopes
    }

    pub fn open_brace(&mut self) {
        let (event, first_pending) = (self.events.len(), self.pending.len());
        self.open.push(Open { event, first_pending, is_region: false, has_mentions: false });
        self.events.push(Event::Nothing);
    }

    /// Braces without an operation or a block are part of the enclosing operation's syntax, as are the names in them.
    pub fn close_brace(&mut self) {
        let Some(open) = self.open.pop() else { return };
        if open.is_region {
            let first = self.definitions.len();
            self.definitions.extend(self.pending.drain(open.first_pending..));
            self.events[open.event] = Event::Enter(first..self.definitions.len());
            self.events.push(Event::Exit);
        } else if let Some(outer) = self.open.last_mut() {
            outer.has_mentions |= open.has_mentions;
        }
    }

    /// An operation or a block certainly starts here, so the names mentioned so far have no bearing on what follows.
    pub fn new_operation(&mut self) {
        let Some(open) = self.open.last_mut() else { return };
        open.is_region = true;
        if core::mem::take(&mut open.has_mentions) {
            self.events.push(Event::NewOperation);
        }
    }

    pub fn define(&mut self, name: &'a str, meaning: Meaning) {
        let number = self.number(name);
        self.pending.push((number, meaning));
    }

    /// An unknown operation uses or declares this name.
    pub fn mention(&mut self, name: &'a str) {
        let number = self.number(name);
        self.events.push(Event::Mention(number));
        if let Some(open) = self.open.last_mut() {
            open.has_mentions = true;
        }
    }

    /// An unknown operation certainly uses this name, and does not declare it.
    pub fn other_use(&mut self, name: &'a str) {
        let number = self.number(name);
        self.events.push(Event::OtherUse(number));
    }

    /// Asks what `name` means here. `bind` gives the answers, in order.
    pub fn look_up(&mut self, name: &'a str) {
        let number = self.number(name);
        self.events.push(Event::Use(number));
        self.uses += 1;
    }

    pub fn look_ups(&self) -> usize {
        self.uses
    }

    fn number(&mut self, name: &'a str) -> usize {
        let next = self.numbers.len();
        *self.numbers.entry(name).or_insert(next)
    }

    /// Closes the top level, and answers every `look_up`. Also says of each of the `sites` whether an unknown
    /// operation may use it.
    pub fn bind(mut self, sites: usize) -> (Vec<Meaning>, Vec<bool>) {
        self.new_operation();
        self.close_brace();
        let mut table = Table { visible: vec![(0, Meaning::Unknown); self.numbers.len()], hidden: Vec::new() };
        // For each open region, the length of `hidden` before and after its own definitions.
        let mut marks: Vec<(usize, usize)> = Vec::new();
        let mut answers = Vec::with_capacity(self.uses);
        let mut is_used = vec![false; sites];
        let mut may_use =
            |(_, meaning): (usize, Meaning)| meaning.result(0).into_iter().for_each(|(site, _)| is_used[site] = true);
        for event in self.events {
            match event {
                Event::Enter(definitions) => {
                    let before = table.hidden.len();
                    for &(name, meaning) in &self.definitions[definitions] {
                        // If this is no definition, the name's uses are of what it hides.
                        if meaning == Meaning::Tentative {
                            may_use(table.visible[name]);
                        }
                        table.define(name, marks.len() + 1, meaning);
                    }
                    marks.push((before, table.hidden.len()));
                }
                Event::Exit => table.restore(marks.pop().map_or(0, |mark| mark.0)),
                Event::NewOperation => table.restore(marks.last().map_or(0, |mark| mark.1)),
                Event::OtherUse(name) => may_use(table.visible[name]),
                Event::Mention(name) => {
                    may_use(table.visible[name]);
                    if let (depth, Meaning::Results { .. }) = table.visible[name] {
                        table.shadow(name, depth, Meaning::MayBeShadowed);
                    }
                }
                Event::Use(name) => answers.push(table.visible[name].1),
                Event::Nothing => {}
            }
        }
        (answers, is_used)
    }
}

/// Each name's current meaning with the depth of its region, and the entries that those hide.
struct Table {
    visible: Vec<(usize, Meaning)>,
    hidden: Vec<(usize, (usize, Meaning))>,
}

impl Table {
    fn define(&mut self, name: usize, depth: usize, meaning: Meaning) {
        let (old_depth, old) = &mut self.visible[name];
        match (*old, meaning) {
            _ if *old_depth != depth => self.shadow(name, depth, meaning),
            // A region defines a name once, so the tentative one belonged to something else.
            (_, Meaning::Tentative) => {}
            (Meaning::Tentative, _) => *old = meaning,
            _ => *old = Meaning::Unknown,
        }
    }

    fn shadow(&mut self, name: usize, depth: usize, meaning: Meaning) {
        self.hidden.push((name, core::mem::replace(&mut self.visible[name], (depth, meaning))));
    }

    fn restore(&mut self, mark: usize) {
        for (name, entry) in self.hidden.drain(mark..).rev() {
            self.visible[name] = entry;
        }
    }
}

//! Refuses text that nests deeply enough to overflow the stack of MLIR's parser.

/// How many brackets of any kind may be open at once. MLIR needs up to 3 KB of stack for each.
pub(crate) const MAX_DEPTH: usize = 512;

/// Follows brackets through text that arrives in blocks.
#[derive(Default)]
pub(crate) struct Brackets {
    open: Vec<u8>,
    state: State,
    /// The last byte of the block before.
    carried: u8,
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Code,
    Comment,
    String,
    Escape,
}

const MATTERS: [bool; 256] = {
    let (mut table, mut bytes) = ([false; 256], b"\"/()[]{}<>=".as_slice());
    while let [byte, rest @ ..] = bytes {
        table[*byte as usize] = true;
        bytes = rest;
    }
    table
};

impl Brackets {
    /// Reads on. Fails with the index of the bracket that is one too many.
    pub(crate) fn scan(&mut self, block: &[u8]) -> Result<(), usize> {
        let mut next = 0;
        while let Some(skipped) = self.skip(&block[next..]) {
            let at = next + skipped;
            self.step(at.checked_sub(1).map_or(self.carried, |before| block[before]), block[at]);
            if self.open.len() > MAX_DEPTH {
                return Err(at);
            }
            next = at + 1;
        }
        self.carried = block.last().copied().unwrap_or(self.carried);
        Ok(())
    }

    /// Finds the next byte that matters. Weights are long strings, so those go at memory speed.
    fn skip(&self, rest: &[u8]) -> Option<usize> {
        match self.state {
            State::Code => rest.iter().position(|&byte| MATTERS[byte as usize]),
            State::Comment => memchr::memchr2(b'\n', b'\r', rest),
            State::String => memchr::memchr3(b'"', b'\\', b'\n', rest),
            State::Escape => (!rest.is_empty()).then_some(0),
        }
    }

    fn step(&mut self, previous: u8, byte: u8) {
        self.state = match (self.state, previous, byte) {
            (State::String, _, b'\\') => State::Escape,
            (State::Escape, ..) | (State::Code, _, b'"') => State::String,
            (State::String | State::Comment, ..) => State::Code,
            (State::Code, b'/', b'/') => State::Comment,
            (State::Code, ..) => return self.count(previous, byte),
        };
    }

    fn count(&mut self, previous: u8, byte: u8) {
        match (previous, byte) {
            (_, b'(' | b'[' | b'{' | b'<') => self.open.push(byte),
            (b'-', b'>') => {}
            (_, b'>') | (b'<', b'=') => drop(self.open.pop_if(|&mut last| last == b'<')),
            // A `<` that is still open was a comparison.
            (_, b')' | b']' | b'}') => while self.open.pop() == Some(b'<') {},
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn depth(text: &str, block_size: usize) -> usize {
        let mut brackets = Brackets::default();
        text.as_bytes().chunks(block_size).for_each(|block| brackets.scan(block).unwrap());
        brackets.open.len()
    }

    #[test]
    fn only_real_brackets_count_wherever_blocks_end() {
        let text = "{ // ((( \n \"[[\\\"[\" tuple<(i1) -> set<(a >= 0, a <= 1, a < 2)>, [";
        for block_size in 1..=text.len() {
            assert_eq!(depth(text, block_size), 3);
        }
    }

    #[test]
    fn the_limit_is_exact() {
        assert_eq!(depth(&"[".repeat(MAX_DEPTH), 100), MAX_DEPTH);
        assert_eq!(Brackets::default().scan(&[b'<'; 2 * MAX_DEPTH]), Err(MAX_DEPTH));
    }
}
